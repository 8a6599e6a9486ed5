"""Python's bytes and lists in entry points, where a NumPy array would cost more than the work."""

import ctypes
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import box, register_model

from osotrio.envs.util.compiled import Array, instruction
from osotrio.envs.util.interpreted import as_kernel_array

_INT32S = types.Array(types.int32, 1, "C")
_INT64S = types.Array(types.int64, 1, "C")
# A list ends with the address of its items and their capacity, as for C's `PyList_SET_ITEM`.
_ITEMS_FIELD = list.__basicsize__ // ctypes.sizeof(ctypes.c_void_p) - 2


def _view(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    source = context.make_array(signature.args[0])(context, builder, values[0])
    view, width = context.make_array(_INT32S)(context, builder), source.nitems.type(4)
    data, shape = builder.bitcast(source.data, view.data.type), [builder.udiv(source.nitems, width)]
    context.populate_array(
        view, data=data, shape=shape, strides=[width], itemsize=width, meminfo=None
    )
    return view._getvalue()


@instruction(lambda data: _INT32S(data), _view)
def as_int32(data: bytearray) -> Array:
    """The same memory as an array."""
    return as_kernel_array(np.frombuffer(data, np.int32))  # type: ignore[no-any-return]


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
