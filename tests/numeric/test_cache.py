import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import balmer

CALLEE = """
from balmer.numeric.compiler import kernel

@kernel
def offset() -> int:
    return 1
"""
CALLER = """
import numpy as np
from balmer.callee import offset
from balmer.numeric.compiler import entry, on_compile
from balmer.numeric.structs import Array, Struct, struct, view

@struct
class Box(Struct):
    items: Array[int]

@entry
def pick(box: Box) -> int:
    return box.items[offset()]

with on_compile(lambda: print("compiled")):
    print(pick(Box(view(np.arange(10, 20)[:3]))))
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the package, with an entry whose kernel is in another file."""
    folder = tmp_path / "balmer"
    shutil.copytree(Path(balmer.__file__).parent, folder, ignore=lambda *_: ["__pycache__"])
    (folder / "callee.py").write_text(CALLEE)
    (folder / "caller.py").write_text(CALLER)
    return folder


def run(package, **variables):
    inherited = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    home = {"HOME": str(package.parent / "home"), "XDG_CACHE_HOME": str(package.parent / "home")}
    process = subprocess.run(
        [sys.executable, "-B", "-c", "import balmer.caller"],
        cwd=package.parent,
        env=inherited | home | variables,
        capture_output=True,
        text=True,
    )
    return process.stdout.split() + process.stderr.splitlines()[-1:]


def make_unwritable(package):
    """A file in the cache folder's place stops even a user whom permissions do not."""
    (package / "__pycache__").touch()


def test_the_cache_serves_until_a_callee_or_the_bounds_check_changes(package):
    assert run(package) == ["compiled", "11"]
    assert run(package) == ["11"]
    (package / "callee.py").write_text(CALLEE.replace("return 1", "return 3"))
    assert run(package) == ["compiled", "13"]
    assert run(package, NUMBA_BOUNDSCHECK="1") == ["compiled", "IndexError: index out of bounds"]


def test_a_read_only_package_is_compiled_once(package):
    make_unwritable(package)
    assert run(package) == ["compiled", "11"]
    assert run(package) == ["11"]


def test_it_runs_with_nowhere_to_cache(package):
    make_unwritable(package)
    (package.parent / "home").touch()
    assert run(package) == ["compiled", "11"]
