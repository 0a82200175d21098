"""These rest on Numba's private parts. A release that changes one should fail here first."""

import ctypes
import gc
import math
import threading
from typing import Annotated

import numpy as np
import pytest

from balmer.numeric import compiler
from balmer.numeric.compiler import entry, kernel
from balmer.numeric.lanes import WIDTH, rowwise, rowwise_switch, summed
from balmer.numeric.structs import Array, Struct, copy_items, struct, view, window


@pytest.fixture(autouse=True)
def compile_afresh(monkeypatch):
    monkeypatch.setattr(compiler, "_can_cache", lambda function: False)


@struct
class Cell(Struct):
    small: Annotated[int, ctypes.c_int8]
    value: float
    flag: bool


@struct
class Record(Struct):
    count: int
    first: Cell
    cells: Annotated[Array[Cell], 3]
    outside: Array[float]


def test_python_and_kernels_share_every_kind_of_field():
    @kernel
    def bump(cell: Cell) -> None:
        cell.small -= 1
        cell.value *= 2
        cell.flag = not cell.flag

    @entry
    def change(record: Record) -> tuple[int, float]:
        record.cells[2] = record.first
        bump(record.cells[2])
        record.outside[1] = record.first.small
        record.count = len(record.outside) + len(record.cells)
        return record.cells[2].small, record.outside[0]

    outside = np.array([7.0, 8.0])
    record = Record(first=Cell(-100, 1.5, False), outside=view(outside))
    assert change(record) == (-101, 7.0)
    cells = [(cell.small, cell.value, cell.flag) for cell in (record.first, *record.cells)]
    assert cells == [(-100, 1.5, False), (0, 0.0, False), (0, 0.0, False), (-101, 3.0, True)]
    assert (record.count, outside.tolist()) == (5, [7.0, -100.0])


def test_overlapping_windows_copy_as_slices_do():
    @entry
    def move(record: Record, target: int, source: int) -> None:
        copy_items(window(record.outside, target, 4), window(record.outside, source, 4))

    for target, source in ((0, 2), (2, 0)):
        actual, expected = np.arange(6.0), np.arange(6.0)
        move(Record(outside=view(actual)), target, source)
        expected[target : target + 4] = expected[source : source + 4]
        assert actual.tolist() == expected.tolist()


def test_a_struct_keeps_its_buffer_alive():
    @entry
    def last(record: Record) -> float:
        return record.outside[len(record.outside) - 1]

    record = Record(outside=view(np.full(50, 3.0)))
    gc.collect()
    _reuse_freed_memory = [np.zeros(50) for _ in range(100)]
    assert last(record) == 3.0


def test_kernels_keep_infinities_and_nan():
    @kernel
    def ratio(a: float, b: float) -> float:
        return a / b

    @entry
    def divide(a: float, b: float) -> tuple[float, bool]:
        return ratio(a, b), ratio(a, b) < math.inf

    assert divide(1, 0) == (math.inf, False)
    assert math.isnan(divide(0, 0)[0])
    assert not divide(0, 0)[1]


def test_lanes_compute_what_numpy_does():
    blend = rowwise(lambda a, k: (a > 0).choose(k - a, 2 / a))
    either = rowwise_switch([lambda a: a + 1, lambda a: -a], operands=1)
    squares = summed(lambda a: a * a)

    @entry
    def run(record: Record, rule: int) -> float:
        blend(record.outside, record.outside, 3)
        either(rule, record.outside, record.outside)
        return squares(record.outside)

    start = np.random.default_rng(0).standard_normal(3 * WIDTH)
    blended = np.where(start > 0, 3 - start, 2 / start)
    for rule, expected in enumerate([blended + 1, -blended]):
        actual = start.copy()
        assert run(Record(outside=view(actual)), rule) == pytest.approx(expected @ expected)
        np.testing.assert_array_equal(actual, expected)


def test_an_entry_lets_other_threads_run():
    @entry
    def wait_for_signal(record: Record) -> bool:
        record.count = 1
        for _ in range(2 * 10**9):
            # A copy that may alias the flag makes the compiler read it again on each turn.
            copy_items(window(record.outside, 0, record.count), window(record.outside, 1, 1))
            if record.first.flag:
                return True
        return False

    def signal():
        while not record.count:
            pass
        record.first.flag = True

    record = Record(outside=view(np.zeros(2)))
    wait_for_signal.prepare()
    thread = threading.Thread(target=signal, daemon=True)
    thread.start()
    assert wait_for_signal(record)
    thread.join()
