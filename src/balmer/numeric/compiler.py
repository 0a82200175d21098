"""How kernels are compiled and cached.

Numba normally optimises each function, and then again inside every caller up the call graph. A
`@kernel` is only translated; the `@entry` that Python calls optimises its whole graph once.
Signatures come from the annotations, so no function is compiled twice for a literal argument.
"""

import functools
import hashlib
import re
import sys
import threading
import typing
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba import types
from numba.core import codegen, compiler, event
from numba.core.registry import cpu_target
from numba.core.typing.templates import infer_global, make_concrete_template
from numba.extending import lower_builtin

from balmer.numeric.structs import CHECKS_BOUNDS, numba_type

F = TypeVar("F", bound=Callable[..., Any])

_IMPORT = re.compile(rb"^from (balmer\S*) import (\w*)", re.MULTILINE)
_preparing = threading.Lock()


class _Unlinked(codegen.JITCodeLibrary):
    """One kernel's own code. What it calls is linked into the entry, once."""

    def finalize(self) -> None:
        self._finalized = True

    def with_callees(self) -> list[Any]:
        """Callers come first, as the linker skips a function that nothing has asked for yet."""
        return [self, *dict.fromkeys(self._linking_libraries)]


def _signature(function: Callable[..., Any]) -> Any:
    hints = typing.get_type_hints(function)
    return numba_type(hints.pop("return"))(*map(numba_type, hints.values()))


def kernel(function: F) -> F:
    """A function for other compiled functions to call. It cannot allocate, and x/0 is inf."""
    signature = _signature(function)

    @functools.cache
    def translated() -> Any:
        flags: Any = compiler.Flags()
        flags.error_model = "numpy"
        flags.nrt = False
        flags.no_rewrites = flags.no_compile = True
        flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        typer, target = cpu_target.typing_context, cpu_target.target_context
        library = _Unlinked(target.codegen(), function.__name__)
        return compiler.compile_internal(
            typer, target, library, function, signature.args, signature.return_type, flags, {}
        )

    template = make_concrete_template(function.__name__, function, [signature])
    infer_global(function, types.Function(template))

    @lower_builtin(function, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        context.add_linking_libs(translated().library.with_callees())
        return context.call_internal(builder, translated().fndesc, signature, arguments)

    return function


class Entry:
    """A function for Python to call. It releases the GIL, and compiles on first use."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._compiled: Callable[..., Any] | None = None

    def prepare(self) -> Callable[..., Any]:
        """Load the machine code from the cache on disk, or compile it."""
        with _preparing:
            if self._compiled is None:
                function = self._function
                # Numba's cache notices edits to the function's own file only, but names its
                # files after the function.
                function.__qualname__ = f"{function.__name__}_{_source_digest(function.__module__)}"
                jit = functools.partial(
                    numba.njit, _signature(function), nogil=True, error_model="numpy", _nrt=False
                )
                self._compiled = jit(cache=_can_cache(function))(function)
            return self._compiled

    def __call__(self, *arguments: Any) -> Any:
        return (self._compiled or self.prepare())(*arguments)


entry = Entry


def _can_cache(function: Callable[..., Any]) -> bool:
    try:
        numba.njit(cache=True)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache is writable.
        return False
    return True


def _source_digest(module: str) -> str:
    """A hash of a module's source, and of all of balmer that it imports."""
    digest = hashlib.sha256(repr(CHECKS_BOUNDS).encode())
    names = [module]
    for name in names:
        source = Path(str(sys.modules[name].__file__)).read_bytes()
        digest.update(source)
        for home, first in _IMPORT.findall(source):
            for found in (home.decode(), f"{home.decode()}.{first.decode()}"):
                if found in sys.modules and found not in names:
                    names.append(found)
    return digest.hexdigest()[:12]


@contextmanager
def on_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once if anything inside the block misses the cache."""
    once = functools.cache(notify)

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            once()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
