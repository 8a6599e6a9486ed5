"""An agent's own random generators, which a copy of it would otherwise run through again."""

import contextlib
import random
import sys
from collections.abc import Iterator

import numpy as np

from osotrio.agents.players.fingerprint import is_generator, parts_of, walk

_GLOBAL_GENERATORS = [getattr(each, "__self__", None) for each in (random.random, np.random.random)]


@contextlib.contextmanager
def reseeded(value: object, seed: int) -> Iterator[None]:
    """Within it, each generator that something holds or refers to runs from a seed.

    The global ones are left alone, and the others get their states back.
    """
    torch, seeds = sys.modules.get("torch"), np.random.default_rng(seed)
    arrays = (np.ndarray, torch.Tensor) if torch else np.ndarray
    with contextlib.ExitStack() as undo:
        for each, _ in walk(value, lambda part: () if isinstance(part, arrays) else parts_of(part)):
            if not is_generator(each) or any(each is one for one in _GLOBAL_GENERATORS):
                continue
            number = int(seeds.integers(2**32))
            if isinstance(each, np.random.Generator):
                undo.callback(setattr, bits := each.bit_generator, "state", bits.state)
                bits.state = type(bits)(number).state
            elif not isinstance(each, random.Random):
                undo.callback(each.set_state, each.get_state())
                getattr(each, "manual_seed", each.seed)(number)
            elif not isinstance(each, random.SystemRandom):
                undo.callback(each.setstate, each.getstate())
                each.seed(number)
        yield
