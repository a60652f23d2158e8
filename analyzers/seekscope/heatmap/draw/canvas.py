# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a picture is drawn on. Coordinates are points from the top left."""

from collections.abc import Sequence
from typing import BinaryIO, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Align = Literal["left", "center", "right"]
Segment = tuple[tuple[float, float], tuple[float, float]]

BASELINE = 0.36  # How far below the middle of a line of text its baseline is, in font sizes.
DASHES = (2.5, 2)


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


class Canvas(Protocol):
    """Whatever is drawn later lies on top."""

    def text(
        self,
        x: float,
        y: float,
        text: str,
        colour: str,
        size: float,
        align: Align = "left",
        *,
        bold: bool = False,
        upright: bool = False,
    ) -> None:
        """Write one line whose middle is at `y`. `upright` text reads from the bottom up."""

    def lines(
        self, segments: Sequence[Segment], colour: str, width: float = 0.7, *, dashed: bool = False
    ) -> None:
        """Draw straight lines."""

    def boxes(self, boxes: Sequence[Box], colour: str, alpha: float = 1) -> None:
        """Fill rectangles."""

    def image(self, box: Box, pixels: NDArray[np.uint8]) -> None:
        """Stretch RGB or RGBA pixels over a rectangle, with their first row at its bottom."""

    def save(self, file: BinaryIO) -> None:
        """Write the picture. The same picture gives the same bytes."""
