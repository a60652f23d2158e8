# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A canvas that writes SVG, with text as text and cells as shapes that stay sharp at any size.

Importing Matplotlib for these four kinds of element would take as long as counting three million
requests does.
"""

from collections.abc import Sequence
from typing import BinaryIO
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from seekscope.heatmap.draw.canvas import BASELINE, DASHES, Align, Box, Segment

_ANCHORS = {"left": "start", "center": "middle", "right": "end"}


class SvgCanvas:
    """See `Canvas`."""

    def __init__(self, width: float, height: float) -> None:
        self._root = ElementTree.Element(
            "svg",
            {
                "xmlns": "http://www.w3.org/2000/svg",
                "width": f"{width:g}",
                "height": f"{height:g}",
                "viewBox": f"0 0 {width:g} {height:g}",
                "font-family": "DejaVu Sans, Verdana, sans-serif",
            },
        )

    def _add(
        self, tag: str, parent: ElementTree.Element | None = None, **attributes: object
    ) -> ElementTree.Element:
        given = {name.replace("_", "-"): str(value) for name, value in attributes.items() if value}
        return ElementTree.SubElement(self._root if parent is None else parent, tag, given)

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
        """Write one line."""
        self._add(
            "text",
            x=f"{x:.1f}",
            y=f"{y + size * BASELINE:.1f}",
            fill=colour,
            font_size=size,
            font_weight=bold and "bold",
            text_anchor=_ANCHORS[align],
            transform=upright and f"rotate(-90 {x:.1f} {y:.1f})",
        ).text = text

    def lines(
        self, segments: Sequence[Segment], colour: str, width: float = 0.7, *, dashed: bool = False
    ) -> None:
        """Draw straight lines."""
        if path := "".join(f"M{a:.1f} {b:.1f}L{c:.1f} {d:.1f}" for (a, b), (c, d) in segments):
            dashes = dashed and " ".join(map(str, DASHES))
            self._add("path", d=path, stroke=colour, stroke_width=width, stroke_dasharray=dashes)

    def boxes(self, boxes: Sequence[Box], colour: str, alpha: float = 1) -> None:
        """Fill rectangles."""
        path = "".join(f"M{x:.1f} {y:.1f}h{w:.1f}v{h:.1f}H{x:.1f}z" for x, y, w, h in boxes)
        if path:
            self._add("path", d=path, fill=colour, opacity=alpha < 1 and alpha)

    def image(self, box: Box, pixels: NDArray[np.uint8]) -> None:
        """Draw one path for each colour, with a stroke for each run of it in a row."""
        rows, columns, channels = pixels.shape
        codes = pixels[..., :3].astype(np.int64) @ [1 << 16, 1 << 8, 1]
        if channels == 4:
            codes[pixels[..., 3] == 0] = -1
        starts = np.flatnonzero(np.diff(codes, prepend=-2))
        lengths, colours = np.diff(starts, append=codes.size), codes.flat[starts]
        group = self._add(
            "g",
            shape_rendering="crispEdges",
            transform=f"translate({box.left:g} {box.bottom:g}) "
            f"scale({box.width / columns:g} {-box.height / rows:g}) translate(0 0.5)",
        )
        for colour in sorted(set(colours.tolist()) - {-1}):
            runs = np.column_stack([starts, lengths])[colours == colour].tolist()
            path = "".join(f"M{at % columns} {at // columns}h{length}" for at, length in runs)
            self._add("path", group, d=path, stroke=f"#{colour:06x}")

    def save(self, file: BinaryIO) -> None:
        """Write the SVG."""
        ElementTree.ElementTree(self._root).write(file, "utf-8", xml_declaration=True)
