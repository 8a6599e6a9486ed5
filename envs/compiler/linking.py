"""Kernels as LLVM code that is linked into entry points, and optimised only there.

Numba would optimise each kernel and make machine code of it, then again within each caller, and
again for each width of its integers. That took over half of a game's first start.
"""

from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from osotrio.envs.compiler.instructions import with_plain_builtins

# Numba's annotations do not describe how it uses these.
_Flags: Any = compiler.Flags
_Library: Any = JITCodeLibrary


class _KernelFlags(_Flags):  # type: ignore[misc]
    """They never change. Numba hashes and compares them at every operator that it types."""

    __hash__ = object.__hash__

    def __init__(self, is_inlined: bool) -> None:
        super().__init__()
        # Without Numba's runtime, passing an array costs no reference counting.
        self.nrt, self.error_model, self.forceinline = False, "numpy", is_inlined
        self.no_compile = self.no_cpython_wrapper = self.no_cfunc_wrapper = True

    def copy(self) -> "_KernelFlags":
        return self


class EntryLibrary(_Library):  # type: ignore[misc]
    """An entry point's code. It counts no references, so needs no passes that prune them."""

    def __init__(self, codegen: Any) -> None:
        super().__init__(codegen, "entry point")
        self.enable_object_caching()

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _ForLinking(_Library):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()  # Just enough to make the code small.
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


_FLAGS = {is_inlined: _KernelFlags(is_inlined) for is_inlined in (False, True)}
_IS_INLINED: dict[Callable[..., Any], bool] = {}
_COMPILED: dict[tuple[Any, ...], Any] = {}


def register_kernel(function: Callable[..., Any], is_inlined: bool) -> None:
    _IS_INLINED[function] = is_inlined
    register_choice(function, lambda first: function)


def register_choice(function: Callable[..., Any], choose: Callable[[Any], Any]) -> None:
    """Let compiled code call `function`, as a kernel chosen by its first argument's type."""

    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            widened = tuple(map(_widened, arguments))
            return None if keywords else _compiled(choose(widened[0]), widened).signature

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = _compiled(choose(signature.args[0]), signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, values)

    infer_global(function, types.Function(Typing))
    lower_builtin(function, types.VarArg(types.Any))(call)


def _widened(kind: Any) -> Any:
    kind = types.unliteral(kind)
    return types.int64 if kind in types.signed_domain else kind


def _compiled(kernel: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    if (kernel, arguments) not in _COMPILED:
        flags, target = _FLAGS[_IS_INLINED[kernel]], cpu_target.target_context
        library = _ForLinking(target.codegen(), kernel.__qualname__)
        code = with_plain_builtins(kernel)
        _COMPILED[kernel, arguments] = compiler.compile_extra(
            cpu_target.typing_context, target, code, arguments, None, flags, {}, library
        )
    return _COMPILED[kernel, arguments]
