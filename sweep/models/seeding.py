"""Random generators that are keyed on what they are for, never on when or where they are made."""

import hashlib
import json
from typing import Any

import numpy as np


def generator(*key: Any) -> np.random.Generator:
    """A generator that depends on some plain data alone."""
    text = json.dumps(key, sort_keys=True)
    seed = int.from_bytes(hashlib.sha256(text.encode()).digest())
    return np.random.Generator(np.random.SFC64(seed))


def realization_generator(model: str, geometry: Any, realization: int) -> np.random.Generator:
    """What draws one realization. It must not know of β, the seed or the start."""
    return generator("disorder", model, geometry, realization)
