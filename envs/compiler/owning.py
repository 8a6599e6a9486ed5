"""Objects whose arrays are given to compiled code without a check."""

from typing import Any

import numpy as np


class OwnsArrays:
    """Copies its arrays when it is unpickled or copied.

    joblib and pickle's protocol 5 lend memory that may be read-only, misaligned or shared.
    """

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: _owned(value) for name, value in state.items()})


def _owned(value: Any) -> Any:
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(_owned, value))
    return np.array(value, order="C") if isinstance(value, np.ndarray) else value
