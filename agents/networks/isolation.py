"""Keeps networks apart from the rest of the process: its torch settings and its generators."""

import contextlib
import json
import random
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

# ruff: noqa: NPY002  (a user's code may draw on NumPy's global generator)

CPU = torch.device("cpu")

_NUMPY: Any = np.random  # Its annotations lack the two functions for its bit generator.
_LENDING = threading.RLock()
_FILLERS = {
    *(nn.init.uniform_, nn.init.normal_, nn.init.kaiming_uniform_),
    *(Tensor.uniform_, Tensor.normal_, Tensor.bernoulli_),
}
_MAKERS = {torch.rand, torch.randn, torch.randint, torch.randperm}


@contextlib.contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """For this thread's operations: torch keeps the number for each thread."""
    if (callers := torch.get_num_threads()) != count:
        torch.set_num_threads(count)
    try:
        yield
    finally:
        if callers != count:
            torch.set_num_threads(callers)


@contextlib.contextmanager
def torch_defaults(threads: int | None = None) -> Iterator[None]:
    """Compute as a new process would, whatever the caller has set. Their settings come back."""
    onednn: Any = torch.backends.mkldnn
    with contextlib.ExitStack() as undo:

        def change(setter: Callable[[Any], object], callers: object, ours: object) -> None:
            if callers != ours:
                setter(ours)
                undo.callback(setter, callers)

        change(torch.set_default_dtype, torch.get_default_dtype(), torch.float32)
        undo.enter_context(torch_threads(threads or torch.get_num_threads()))
        change(lambda is_on: setattr(onednn, "enabled", is_on), onednn.enabled, True)
        attention: Any = torch.backends.cuda  # These two switches hold for the CPU too.
        change(attention.enable_flash_sdp, attention.flash_sdp_enabled(), True)
        change(attention.enable_math_sdp, attention.math_sdp_enabled(), True)
        for kind in (onednn.matmul, onednn.conv):
            if kind.fp32_precision not in ("none", "ieee"):
                undo.callback(setattr, kind, "fp32_precision", kind.fp32_precision)
                kind.fp32_precision = "ieee"
        for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            undo.enter_context(torch.autocast(device, enabled=False))
        if torch.get_default_device() != CPU:
            undo.enter_context(CPU)
        undo.enter_context(torch.inference_mode(False))
        undo.enter_context(torch.enable_grad())
        undo.enter_context(np.errstate(all="warn", under="ignore"))
        yield


class FirstWeights(TorchFunctionMode):
    """Within it, this thread's layers are initialized from a seed, whatever other threads draw."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._generator = torch.Generator().manual_seed(seed)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        fills = func in _FILLERS and (args[0] if args else kwargs["tensor"]).is_cpu
        makes = func in _MAKERS and torch.device(kwargs.get("device") or CPU) == CPU
        if (fills or makes) and kwargs.get("generator") is None:
            kwargs = kwargs | {"generator": self._generator}
        return func(*args, **kwargs)


class GlobalGenerators:
    """Seeded stand-ins for the generators of Python, NumPy and torch, for a user's code."""

    def __init__(self, seed: int, device: torch.device = CPU) -> None:
        self._device = device
        self.states: dict[str, Any] = {
            "python": random.Random(seed).getstate(),
            "numpy": np.random.RandomState(seed).get_state(legacy=False),
        }
        for each in {CPU, device}:
            self.states[each.type] = torch.Generator(each).manual_seed(seed).get_state()

    @contextlib.contextmanager
    def lent(self) -> Iterator[None]:
        """Within it they are the global ones. Only one thread at a time can lend its own."""
        with _LENDING:
            callers, callers_bits = self._read(), _NUMPY.get_bit_generator()
            _NUMPY.set_bit_generator(np.random.MT19937(0))
            self._write(self.states)
            try:
                yield
            finally:
                self.states |= self._read()
                _NUMPY.set_bit_generator(callers_bits)
                self._write(callers)

    def are_used_by(self, call: Callable[[], object]) -> bool:
        before = self._as_json()
        with self.lent():
            call()
        return self._as_json() != before

    def _as_json(self) -> str:
        return json.dumps(self.states, default=lambda array: array.tolist())

    def _read(self) -> dict[str, Any]:
        states = {"python": random.getstate(), "numpy": np.random.get_state(legacy=False)}
        if (device := self._device) != CPU:
            states[device.type] = torch.get_device_module(device).get_rng_state(device)
        return states | {"cpu": torch.get_rng_state()}

    def _write(self, states: dict[str, Any]) -> None:
        version, numbers, gaussian = states["python"]
        random.setstate((version, tuple(numbers), gaussian))
        np.random.set_state(states["numpy"])
        torch.set_rng_state(states["cpu"])
        if (device := self._device) != CPU:
            torch.get_device_module(device).set_rng_state(states[device.type], device)
