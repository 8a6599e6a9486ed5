"""Python's bytes and lists in entry points, where a NumPy array would cost more than the work."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import box, register_model

from osotrio.envs.compiler.instructions import instruction
from osotrio.envs.compiler.interpreted import as_kernel_array
from osotrio.util import Array

_INT8S = types.Array(types.int8, 1, "C")
_INT16S = types.Array(types.int16, 1, "C")
_INT32S = types.Array(types.int32, 1, "C")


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


@instruction(lambda data: _INT16S(data), _view)
def as_int16(data: bytearray) -> Array:
    """The same memory as an array."""
    return as_kernel_array(np.frombuffer(data, np.int16))  # type: ignore[no-any-return]


@instruction(lambda array: _INT8S(array) if array.layout == "C" else None, _view)
def as_flat_int8(array: Array) -> Array:
    """The same memory, byte by byte."""
    return array.reshape(-1).view(np.int8)


class _Listed(types.Type):
    """An array that becomes a list on its way back to Python."""

    def __init__(self) -> None:
        super().__init__("Listed")


register_model(_Listed)(lambda manager, kind: manager[_INT16S])


@box(_Listed)  # type: ignore[untyped-decorator]
def _to_python(kind: _Listed, value: Any, boxing: Any) -> Any:
    builder, python = boxing.builder, boxing.pyapi
    array = boxing.context.make_array(_INT16S)(boxing.context, builder, value)
    listed = python.list_new(array.nitems)
    with (
        builder.if_then(cgutils.is_not_null(builder, listed)),
        cgutils.for_range(builder, array.nitems) as loop,
    ):
        number = python.long_from_signed_int(builder.load(builder.gep(array.data, [loop.index])))
        python.list_setitem(listed, loop.index, number)
    return listed


@instruction(lambda numbers: _Listed()(_INT16S), lambda _, __, ___, values: values[0])
def as_list(numbers: Array) -> list[int]:
    """For an entry point to return: an int16 array, which Python receives as a list."""
    return list(map(int, numbers))
