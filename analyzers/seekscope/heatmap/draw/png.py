# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A canvas that Matplotlib's renderer rasterises, with no figure, axes or matplotlibrc."""

import warnings
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
from matplotlib import get_data_path
from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray
from PIL import Image

from seekscope.heatmap.draw.canvas import BASELINE, DASHES, Align, Box, Segment

_SCALE = 1.5  # Pixels to a point.
_SHARE_BEFORE = {"left": 0, "center": 0.5, "right": 1}


class PngCanvas:
    """See `Canvas`."""

    def __init__(self, width: float, height: float) -> None:
        self._height = round(height * _SCALE)
        size = round(width * _SCALE), self._height
        self._renderer: Any = RendererAgg(*size, 72 * _SCALE)  # type: ignore[no-untyped-call]
        self._transform = Affine2D().scale(_SCALE, -_SCALE).translate(0, self._height)

    def _pen(self, colour: str, width: float) -> GraphicsContextBase:
        pen = GraphicsContextBase()
        pen.set_foreground(colour)
        pen.set_linewidth(width)
        return pen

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
        """Write one line. A letter that the font lacks becomes a box."""
        if not text:
            return
        face = f"{get_data_path()}/fonts/ttf/DejaVuSans{'-Bold' * bold}.ttf"
        font = FontProperties(fname=face, size=size)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            length = self._renderer.get_text_width_height_descent(text, font, ismath=False)[0]
            back, down = length * _SHARE_BEFORE[align], size * BASELINE * _SCALE
            right, below = (down, back) if upright else (-back, down)
            place = round(x * _SCALE + right), round(y * _SCALE + below)
            self._renderer.draw_text(self._pen(colour, 0), *place, text, font, 90 * upright)

    def lines(
        self, segments: Sequence[Segment], colour: str, width: float = 0.7, *, dashed: bool = False
    ) -> None:
        """Draw straight lines."""
        pen = self._pen(colour, width)
        pen.set_dashes(0, DASHES if dashed else None)
        for segment in segments:
            self._renderer.draw_path(pen, Path(segment), self._transform)

    def boxes(self, boxes: Sequence[Box], colour: str, alpha: float = 1) -> None:
        """Fill rectangles."""
        pen, fill = self._pen(colour, 0), to_rgba(colour, alpha)
        for box in boxes:
            place = Affine2D().scale(box.width, box.height).translate(box.left, box.top)
            self._renderer.draw_path(pen, Path.unit_rectangle(), place + self._transform, fill)

    def image(self, box: Box, pixels: NDArray[np.uint8]) -> None:
        """Stretch pixels over a rectangle."""
        left, top, right, bottom = (
            round(edge * _SCALE) for edge in (*box[:2], box.right, box.bottom)
        )
        size = right - left, bottom - top
        stretched = Image.fromarray(pixels).convert("RGBA").resize(size, Image.Resampling.NEAREST)
        self._renderer.draw_image(
            GraphicsContextBase(), left, self._height - bottom, np.array(stretched)
        )

    def save(self, file: BinaryIO) -> None:
        """Write the PNG."""
        Image.fromarray(np.asarray(self._renderer.buffer_rgba())).convert("RGB").save(file, "png")
