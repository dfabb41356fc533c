"""Whether two results of a model agree."""

from typing import Any

import numpy as np


def agree(old: Any, new: Any, tolerance: float) -> bool:
    """The tolerance is a share of the greatest finite element. With 0, even the signs of zeros must agree."""
    if isinstance(old, list):
        return len(old) == len(new) and all(agree(a, b, tolerance) for a, b in zip(old, new, strict=True))
    if not isinstance(old, np.ndarray):
        return bool(old == new)
    if (old.dtype, old.shape) != (new.dtype, new.shape):
        return False
    if old.dtype.kind != "f":
        return bool(np.array_equal(old, new))
    if tolerance:
        scale = float(np.abs(old[np.isfinite(old)]).max(initial=0))
        return np.allclose(old.astype(float), new.astype(float), rtol=0, atol=tolerance * scale, equal_nan=True)
    return np.array_equal(old, new, equal_nan=True) and bool((np.signbit(old) == np.signbit(new))[old == 0].all())
