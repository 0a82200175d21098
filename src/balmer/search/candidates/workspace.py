"""One thread's scratch memory. Nothing in it outlives an epoch."""

import threading
from typing import Annotated

from balmer.evolution.chance import Stream
from balmer.evolution.mapping import Mapping
from balmer.numeric.compiler import kernel
from balmer.numeric.fitter import Fitter, new_fitter
from balmer.numeric.rows import Matrix, allocate
from balmer.numeric.structs import Array, Struct, struct
from balmer.numeric.tape import MAX_SLOTS, column
from balmer.numeric.trees import Node
from balmer.search.candidates.form import DRAFT_NODES
from balmer.search.candidates.grammar import Grammar
from balmer.search.candidates.habits import Habits
from balmer.search.candidates.sample import Sample

BANK_ENTRIES = 512
ENTRY_NODES = 20

_thread = threading.local()


@struct
class Workspace(Struct):
    fitter: Fitter
    grammar: Grammar
    habits: Habits
    sample: Sample
    columns: Array[int]  # those that new parts are made of
    stream: Stream
    functions: Mapping
    function: int  # the last one drawn for the child, or -1

    child: Annotated[Array[Node], DRAFT_NODES]
    lender: Annotated[Array[Node], DRAFT_NODES]  # whose parts new parts may reuse
    trial: Annotated[Array[Node], DRAFT_NODES]
    kept: Annotated[Array[Node], DRAFT_NODES]
    spare: Annotated[Array[Node], DRAFT_NODES]

    # By node of the tree in hand:
    prints: Annotated[Array[int], DRAFT_NODES]
    operands: Annotated[Array[int], DRAFT_NODES]  # of a group's value, before its exponent
    places: Annotated[Array[int], DRAFT_NODES]  # of its number: a slot, ~term or `UNPLACED`
    refused: Annotated[Array[bool], DRAFT_NODES]

    # By free number of the linearised tree:
    owners: Annotated[Array[int], MAX_SLOTS]
    numbers: Annotated[Array[float], MAX_SLOTS]
    snapped: Annotated[Array[float], MAX_SLOTS]
    prices: Annotated[Array[float], MAX_SLOTS]

    probe: int  # the product whose coefficient must get a slot, or 0
    loss: float  # of the last tree to be tightened
    vectors: Matrix
    bank: Matrix
    entries: Annotated[Array[Node], BANK_ENTRIES * ENTRY_NODES]


def own_workspace(rows: int) -> Workspace:
    """This thread's, with room for that many rows. Pages that no epoch touches cost nothing."""
    if getattr(_thread, "rows", 0) < rows:
        work = Workspace(new_fitter(rows))
        work.vectors = allocate(3, rows)[0]
        work.bank = allocate(2 * BANK_ENTRIES, rows)[0]
        _thread.work, _thread.rows = work, rows
    return _thread.work


@kernel
def use_sample(work: Workspace, sample: Sample) -> None:
    work.sample = sample
    work.fitter.windows = sample.windows


@kernel
def log_column(work: Workspace, index: int) -> int:
    return column(len(work.grammar.columns) + index)


@kernel
def target_column(work: Workspace) -> int:
    return column(2 * len(work.grammar.columns))


@kernel
def weight_column(work: Workspace) -> int:
    return column(2 * len(work.grammar.columns) + 1)
