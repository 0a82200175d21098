"""Records and arrays that Python and compiled code share.

A `@struct` class is a ctypes structure in Python and one bare pointer in a kernel. A tuple of
NumPy arrays would cost seven words and a reference count per array in every call.

Field annotations give the layout:

- `int`, `float`, `bool`, or `Annotated[int, ctypes.c_int16]` for a narrower integer;
- another struct, stored in place;
- `Annotated[Array[T], n]`, n items stored in place;
- `Array[T]`, a view of memory elsewhere, assigned in Python from `view(buffer)`.

Indices never wrap around. `NUMBA_BOUNDSCHECK=1` checks every one.
"""

import ctypes
import operator
import typing
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Generic, TypeVar

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
    unbox,
)

T = TypeVar("T")
S = TypeVar("S", bound="Struct")

CHECKS_BOUNDS = bool(config.BOUNDSCHECK)  # type: ignore[attr-defined]

_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
_SCALARS = {
    int: (ctypes.c_int64, types.int64),
    float: (ctypes.c_double, types.float64),
    bool: (ctypes.c_bool, types.boolean),
}


class Struct(ctypes.Structure):
    pass


class Array(Generic[T]):
    """An address and a length."""

    if typing.TYPE_CHECKING:

        def __getitem__(self, index: int) -> T: ...
        def __setitem__(self, index: int, item: T) -> None: ...
        def __len__(self) -> int: ...
        def __iter__(self) -> Iterator[T]: ...


class _View(ctypes.Structure):
    _fields_ = (("start", ctypes.POINTER(ctypes.c_char)), ("length", ctypes.c_int64))


def view(buffer: Any) -> Any:
    """The value for an `Array` field. The struct that takes it keeps the buffer alive."""
    memory = (ctypes.c_char * memoryview(buffer).nbytes).from_buffer(buffer)
    return _View(memory, buffer.size if isinstance(buffer, np.ndarray) else len(buffer))


def struct(cls: type[S]) -> type[S]:
    hints = typing.get_type_hints(cls, include_extras=True)
    cls._fields_ = [(name, _storage(hint)) for name, hint in hints.items()]
    cls._numba_type_ = StructType(cls)  # type: ignore[attr-defined]
    cls._hints_ = hints  # type: ignore[attr-defined]
    return cls


def numba_type(hint: Any) -> Any:
    """The type in a kernel of a value with this annotation."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        return numba_type(arguments[0])
    if origin is Array:
        return ArrayType(arguments[0])
    if origin is tuple:
        return types.Tuple([numba_type(argument) for argument in arguments])
    if hint is type(None):
        return types.none
    return _SCALARS[hint][1] if hint in _SCALARS else hint._numba_type_


def _storage(hint: Any) -> Any:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        inner, detail = arguments
        return _storage(typing.get_args(inner)[0]) * detail if isinstance(detail, int) else detail
    if origin is Array:
        return _View
    return _SCALARS[hint][0] if hint in _SCALARS else hint


class StructType(types.Type):
    def __init__(self, cls: type) -> None:
        self.cls = cls
        super().__init__(f"{cls.__module__}.{cls.__name__}")


class ArrayType(types.Type):
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Array[{numba_type(item)}, {ctypes.sizeof(_storage(item))}]")


register_model(StructType)(models.OpaqueModel)


@register_model(ArrayType)
class _ArrayModel(models.StructModel):
    def __init__(self, manager: Any, array: ArrayType) -> None:
        super().__init__(manager, array, [("start", types.voidptr), ("length", types.int64)])


@unbox(StructType)
def _unbox_struct(_: StructType, instance: Any, c: Any) -> NativeValue:
    buffer = c.pyapi.alloca_buffer()
    failed = cgutils.is_not_null(c.builder, c.pyapi.get_buffer(instance, buffer))
    start = c.builder.load(c.builder.bitcast(buffer, cgutils.voidptr_t.as_pointer()))
    return NativeValue(start, is_error=failed, cleanup=lambda: c.pyapi.release_buffer(buffer))


def _make_array(builder: Any, start: Any, length: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, (start, length))


def _stored_as(context: Any, hint: Any) -> Any:
    if numba_type(hint) == types.int64:
        return ir.IntType(8 * ctypes.sizeof(_storage(hint)))
    return context.get_data_type(numba_type(hint))


def _load(context: Any, builder: Any, hint: Any, address: Any) -> Any:
    kind, storage = numba_type(hint), _storage(hint)
    if isinstance(kind, StructType):
        return address
    if issubclass(storage, ctypes.Array):
        return _make_array(builder, address, _WORD(typing.get_args(hint)[1]))
    value = builder.load(builder.bitcast(address, _stored_as(context, hint).as_pointer()))
    if kind == types.boolean:
        return builder.icmp_unsigned("!=", value, _BYTE(0))
    return builder.sext(value, _WORD) if kind == types.int64 else value


def _store(context: Any, builder: Any, hint: Any, address: Any, value: Any) -> None:
    kind = numba_type(hint)
    if isinstance(kind, StructType):
        cgutils.raw_memmove(builder, address, value, _WORD(ctypes.sizeof(hint)), 1)
        return
    stored = _stored_as(context, hint)
    if kind == types.boolean:
        value = builder.zext(value, stored)
    elif kind == types.int64:
        value = builder.trunc(value, stored)
    builder.store(value, builder.bitcast(address, stored.as_pointer()))


@infer_getattr
class _Fields(AttributeTemplate):
    key = StructType

    def generic_resolve(self, record: StructType, name: str) -> Any:  # type: ignore[override]
        hints = record.cls._hints_  # type: ignore[attr-defined]
        return numba_type(hints[name]) if name in hints else None


def _field(builder: Any, record: Any, start: Any, name: str) -> tuple[Any, Any]:
    offset = _WORD(getattr(record.cls, name).offset)
    return record.cls._hints_[name], builder.gep(start, [offset], inbounds=True)


@lower_getattr_generic(StructType)
def _get_field(context: Any, builder: Any, record: StructType, start: Any, name: str) -> Any:
    return _load(context, builder, *_field(builder, record, start, name))


@lower_setattr_generic(StructType)
def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    hint, address = _field(builder, signature.args[0], arguments[0], name)
    value = context.cast(builder, arguments[1], signature.args[1], numba_type(hint))
    _store(context, builder, hint, address, value)


def _items(context: Any, builder: Any, kind: ArrayType, array: Any, index: Any, count: Any) -> Any:
    """The address of `count` items from `index` on."""
    if CHECKS_BOUNDS:
        length = builder.extract_value(array, 1)
        beyond = builder.icmp_unsigned(">", index, length)
        too_many = builder.icmp_unsigned(">", count, builder.sub(length, index))
        with builder.if_then(builder.or_(beyond, too_many), likely=False):
            context.call_conv.return_user_exc(builder, IndexError, ("index out of bounds",))
    offset = builder.mul(index, _WORD(ctypes.sizeof(_storage(kind.item))))
    return builder.gep(builder.extract_value(array, 0), [offset], inbounds=True)


@type_callable(operator.getitem)
def _type_getitem(_: Any) -> Any:
    def typer(array: Any, index: Any) -> Any:
        if isinstance(array, ArrayType) and isinstance(index, types.Integer):
            return numba_type(array.item)(array, types.int64)

    return typer


@lower_builtin(operator.getitem, ArrayType, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    address = _items(context, builder, kind, arguments[0], arguments[1], _WORD(1))
    return _load(context, builder, kind.item, address)


@type_callable(operator.setitem)
def _type_setitem(_: Any) -> Any:
    def typer(array: Any, index: Any, item: Any) -> Any:
        if isinstance(array, ArrayType) and isinstance(index, types.Integer):
            return types.none(array, types.int64, numba_type(array.item))

    return typer


@lower_builtin(operator.setitem, ArrayType, types.Integer, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    address = _items(context, builder, kind, arguments[0], arguments[1], _WORD(1))
    _store(context, builder, kind.item, address, arguments[2])
    return context.get_dummy_value()


@type_callable(len)
def _type_len(_: Any) -> Any:
    return lambda array: types.int64 if isinstance(array, ArrayType) else None


@lower_builtin(len, ArrayType)
def _len(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], 1)


# Numba's annotations describe the definition, whose first parameter no caller passes.
_intrinsic: Callable[[Any], Any] = intrinsic


@_intrinsic
def window(_: Any, array: Any, start: Any, count: Any) -> Any:
    """`window(array, start, count)` is a view of that many items."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _make_array(builder, _items(context, builder, array, *arguments), arguments[2])

    return array(array, types.int64, types.int64), generate


@_intrinsic
def copy_items(_: Any, target: Any, source: Any) -> Any:
    """`copy_items(target, source)` copies all of `source`. The two may overlap."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        count = builder.extract_value(arguments[1], 1)
        start = _items(context, builder, target, arguments[0], _WORD(0), count)
        width = ctypes.sizeof(_storage(target.item))
        cgutils.raw_memmove(builder, start, builder.extract_value(arguments[1], 0), count, width)
        return context.get_dummy_value()

    return types.none(target, target), generate
