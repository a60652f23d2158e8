# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A sheet to draw on in pixels, from the top left, and to save as PNG or SVG.

It is a Matplotlib figure with no Axes: their ticks and layout would cost more time than
reading three million requests does.
"""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, Literal, NamedTuple

import matplotlib
import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.patches import Rectangle
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox
from numpy.typing import NDArray

__all__ = ["Box", "Canvas", "Segment", "canvas", "text_width"]

Segment = tuple[tuple[float, float], tuple[float, float]]

_UNITS_PER_INCH = 72  # So that a font size, a line width and a coordinate are in the same unit.
_PNG_SCALE = 1.5
_SVG_IMAGE_SCALE = 3
_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # A file may be named $x$.
    "svg.fonttype": "none",
    "svg.hashsalt": "seekscope",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "image.composite_image": False,
}


class Box(NamedTuple):
    """A rectangle."""

    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        """The x of the right edge."""
        return self.left + self.width

    @property
    def bottom(self) -> float:
        """The y of the bottom edge."""
        return self.top + self.height


def text_width(text: str, size: float) -> float:
    """A little more than the room that `text` is likely to need."""
    return len(text) * size * 0.6


class Canvas:
    """Whatever is drawn later lies on top."""

    def __init__(self, width: float, height: float, paper: str) -> None:
        inches = (width / _UNITS_PER_INCH, height / _UNITS_PER_INCH)
        self._figure = Figure(figsize=inches, facecolor=paper)
        to_unit_square = Affine2D().scale(1 / width, -1 / height).translate(0, 1)
        self._transform = to_unit_square + self._figure.transFigure
        self._common: dict[str, Any] = {"transform": self._transform, "zorder": 1}

    def text(
        self,
        x: float,
        y: float,
        text: str,
        colour: str,
        size: float,
        align: Literal["left", "center", "right"] = "left",
        *,
        bold: bool = False,
        upright: bool = False,
        backing: str | None = None,
    ) -> None:
        """Write one line whose middle is at `y`. `upright` text reads from the bottom up."""
        self._figure.text(
            x,
            y if upright else y + size * 0.36,
            text,
            color=colour,
            size=size,
            ha=align,
            weight="bold" if bold else "normal",
            rotation=90 * upright,
            rotation_mode="anchor",
            bbox={"facecolor": backing, "lw": 0, "pad": 2, "alpha": 0.85} if backing else None,
            **self._common | {"zorder": 2},
        )

    def lines(
        self, segments: Sequence[Segment], colour: str, width: float = 0.7, *, dashed: bool = False
    ) -> None:
        """Draw straight lines."""
        style: Any = (0, (4, 3)) if dashed else "solid"
        if segments:
            self._figure.add_artist(
                LineCollection(segments, colors=colour, lw=width, ls=style, **self._common)
            )

    def boxes(self, boxes: Sequence[Box], colour: str, alpha: float = 1) -> None:
        """Fill rectangles."""
        corners = [
            [(b.left, b.top), (b.right, b.top), (b.right, b.bottom), (b.left, b.bottom)]
            for b in boxes
        ]
        if corners:
            self._figure.add_artist(
                PolyCollection(corners, facecolors=colour, alpha=alpha, lw=0, **self._common)
            )

    def hatch(self, box: Box, colour: str) -> None:
        """Strike a rectangle through."""
        self._figure.add_artist(
            Rectangle(box[:2], *box[2:], fill=False, hatch="///", ec=colour, lw=0.7, **self._common)
        )

    def image(self, box: Box, pixels: NDArray[np.uint8]) -> None:
        """Stretch pixels over a rectangle, with their first row at its bottom."""
        corners = Bbox.from_bounds(*box)
        image = BboxImage(
            TransformedBbox(corners, self._transform),
            interpolation="nearest",
            origin="lower",
            zorder=1,
        )
        image.set_data(pixels)
        self._figure.add_artist(image)

    def save(self, file: BinaryIO, form: str) -> None:
        """Write the picture. The same picture gives the same bytes."""
        if form == "svg":
            dpi = _UNITS_PER_INCH * _SVG_IMAGE_SCALE
            self._figure.savefig(file, format=form, dpi=dpi, metadata={"Date": None})
        else:
            self._figure.savefig(file, format=form, dpi=_UNITS_PER_INCH * _PNG_SCALE)


@contextlib.contextmanager
def canvas(width: float, height: float, paper: str) -> Iterator[Canvas]:
    """Yield a canvas that owes nothing to the user's matplotlibrc."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcParams.update(matplotlib.rcParamsDefault | _SETTINGS)
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Canvas(width, height, paper)
