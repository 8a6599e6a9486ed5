"""Functions that compiled callers take in as a few lines of LLVM code."""

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

from numba import types
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable

Function = TypeVar("Function", bound=Callable[..., Any])


def instruction(typer: Any, generate: Any) -> Callable[[Function], Function]:
    """Give a Python function a signature and LLVM code, which its compiled callers take in."""

    def register(function: Function) -> Function:
        type_callable(function)(lambda context: typer)
        lower_builtin(function, types.VarArg(types.Any))(generate)
        return function

    return register


def _integer_type(number: Any) -> Any:
    return (types.unliteral(number) if isinstance(number, types.Integer) else types.int64)(number)


@instruction(
    _integer_type,
    lambda context, builder, signature, values: context.cast(
        builder, *values, *signature.args, signature.return_type
    ),
)
def _int(number: Any) -> int:
    return int(number)


def _extreme(builtin: Callable[..., Any], comparison: str) -> Callable[..., Any]:
    def typer(first: Any, second: Any) -> Any:
        kind = cpu_target.typing_context.unify_types(*map(types.unliteral, (first, second)))
        return kind(kind, kind)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (first, second), kind = values, signature.return_type
        compare = builder.icmp_signed if kind in types.signed_domain else builder.icmp_unsigned
        compare = builder.fcmp_ordered if kind in types.real_domain else compare
        return builder.select(compare(comparison, second, first), second, first)

    return instruction(typer, generate)(lambda first, second: builtin(first, second))


_BUILTINS = {"int": _int, "min": _extreme(min, "<"), "max": _extreme(max, ">")}


def with_plain_builtins(function: Any) -> Any:
    """A copy whose `int`, and `min` and `max` of two numbers, are instructions.

    Numba would compile a module for each of them and each type, and link it into every caller.
    """
    if function.__name__ in function.__code__.co_names:  # Recursion needs the function itself.
        return function
    names = function.__globals__ | _BUILTINS
    return FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
