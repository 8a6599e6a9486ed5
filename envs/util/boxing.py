"""Python's bytes and lists in entry points, where a NumPy array would cost more than the work."""

import ctypes
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import box, register_model

from osotrio.envs.util.compiled import Array
from osotrio.envs.util.instructions import instruction
from osotrio.envs.util.interpreted import as_kernel_array

_INT8S = types.Array(types.int8, 1, "C")
_INT32S = types.Array(types.int32, 1, "C")
_INT64S = types.Array(types.int64, 1, "C")
# A list ends with the address of its items and their capacity, as for C's `PyList_SET_ITEM`.
_ITEMS_FIELD = list.__basicsize__ // ctypes.sizeof(ctypes.c_void_p) - 2


def _view(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """What `ndarray.view` does, without the checks that take long to compile."""
    given, wanted = signature.args[0], signature.return_type
    source = context.make_array(given)(context, builder, values[0])
    view, number = context.make_array(wanted)(context, builder), source.nitems.type
    size, width = number(given.dtype.bitwidth // 8), number(wanted.dtype.bitwidth // 8)
    data = builder.bitcast(source.data, view.data.type)
    shape = [builder.udiv(builder.mul(source.nitems, size), width)]
    context.populate_array(
        view, data=data, shape=shape, strides=[width], itemsize=width, meminfo=None
    )
    return view._getvalue()


@instruction(lambda data: _INT32S(data), _view)
def as_int32(data: bytearray) -> Array:
    """The same memory as an array."""
    return as_kernel_array(np.frombuffer(data, np.int32))  # type: ignore[no-any-return]


@instruction(lambda array: _INT8S(array) if array.layout == "C" else None, _view)
def as_flat_int8(array: Array) -> Array:
    """The same memory, byte by byte."""
    return array.reshape(-1).view(np.int8)


class _Listed(types.Type):
    """An array that becomes a list on its way back to Python."""

    def __init__(self) -> None:
        super().__init__("Listed")


register_model(_Listed)(lambda manager, kind: manager[_INT64S])


@box(_Listed)  # type: ignore[untyped-decorator]
def _to_python(kind: _Listed, value: Any, boxing: Any) -> Any:
    builder, python = boxing.builder, boxing.pyapi
    array = boxing.context.make_array(_INT64S)(boxing.context, builder, value)
    listed = python.list_new(array.nitems)
    with builder.if_then(cgutils.is_not_null(builder, listed)):
        fields = builder.bitcast(listed, python.pyobj.as_pointer().as_pointer())
        items = builder.load(cgutils.gep(builder, fields, _ITEMS_FIELD))
        with cgutils.for_range(builder, array.nitems) as loop:
            number = python.long_from_longlong(builder.load(builder.gep(array.data, [loop.index])))
            builder.store(number, builder.gep(items, [loop.index]))
    return listed


@instruction(lambda numbers: _Listed()(_INT64S), lambda _, __, ___, values: values[0])
def as_list(numbers: Array) -> list[int]:
    """For an entry point to return: an int64 array, which Python receives as a list."""
    return list(map(int, numbers))
