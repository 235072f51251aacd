"""Turning figures into the images of a report."""

import base64
import contextlib
import io
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from matplotlib.figure import Figure

from sweep.errors import InputError

T = TypeVar("T")


class Image(NamedTuple):
    description: str
    png: str  # in base 64


def evenly(items: Sequence[T], most: int) -> list[T]:
    """At most so many, evenly spaced from the first to the last."""
    return [items[round(k)] for k in np.linspace(0, len(items) - 1, min(most, len(items)))]


def images_at(figures: Mapping[str, Callable[..., Any]], at: Mapping[str, Any]) -> list[Image]:
    """Figures by their descriptions, at these values of the axes."""
    return [x for text, draw in figures.items() for x in image(text, partial(draw, **at), 5, 3.6)]


def image(description: str, draw: Callable[..., Any], width: float, height: float) -> list[Image]:
    """One image, or none where there is nothing to show."""
    figure, content = Figure((width, height), layout="constrained"), io.BytesIO()
    with contextlib.suppress(InputError):
        draw(ax=figure.subplots())
        figure.savefig(content, format="png", dpi=130)
        return [Image(description, base64.b64encode(content.getvalue()).decode())]
    return []
