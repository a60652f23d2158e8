# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The three shapes that a picture is made of, and writing them as SVG or PNG.

Coordinates are points from the top left. Later shapes lie on top.
"""

import functools
import importlib.resources
from collections.abc import Iterable, Sequence
from typing import BinaryIO, Literal, NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont

_PIXELS_PER_POINT = 1.5
_OVERSAMPLING = 3
_BASELINE = 0.36  # How far below the middle of a line of text its baseline is, in font sizes.
_STROKE, _DASH, _DASH_PERIOD = 0.6, 2.5, 4.5
# Where this file is missing, Pillow looks for its name in the host's other font directories.
_HOST_FONT = "/usr/share/fonts/truetype/dejavu/DejaVuSans{}.ttf"


class Box(NamedTuple):
    """A rectangle. With no width or no height, it is a line."""

    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height


class TextLine(NamedTuple):
    """One line of text, whose middle is at `y`."""

    x: float
    y: float
    text: str
    colour: str
    size: float
    anchor: Literal["start", "middle", "end"] = "start"  # Which part of it is at `x`.
    bold: bool = False
    vertical: bool = False  # It reads from the bottom up.


class Fill(NamedTuple):
    """Rectangles of one colour."""

    boxes: Sequence[Box]
    colour: str
    opacity: float = 1


class Raster(NamedTuple):
    """RGB or RGBA pixels stretched over a rectangle, with their first row at its bottom."""

    box: Box
    pixels: NDArray[np.uint8]


PictureShape = TextLine | Fill | Raster


def strokes(lines: Iterable[Box], colour: str, *, dashed: bool = False) -> Fill:
    """Return horizontal and vertical lines as thin rectangles."""
    boxes = []
    for x, y, across, down in lines:
        length = across + down
        for start in np.arange(0, length, _DASH_PERIOD).tolist() if dashed else [0]:
            run = min(_DASH, length - start) if dashed else length
            if across:
                boxes.append(Box(x + start, y - _STROKE / 2, run, _STROKE))
            else:
                boxes.append(Box(x - _STROKE / 2, y + start, _STROKE, run))
    return Fill(boxes, colour)


def text_width(text: str, size: float) -> float:
    """Return a generous estimate of the width of `text`. An SVG's viewer chooses the font."""
    return len(text) * size * 0.6


def write_svg(shapes: Iterable[PictureShape], page: Box, file: BinaryIO) -> None:
    """Write an SVG, with text as text and cells as paths that stay sharp at any size."""
    width, height = f"{page.width:g}", f"{page.height:g}"
    root = Element("svg", xmlns="http://www.w3.org/2000/svg", width=width, height=height)
    root.set("viewBox", f"0 0 {width} {height}")
    root.set("font-family", "DejaVu Sans, Verdana, sans-serif")
    for shape in shapes:
        if isinstance(shape, TextLine):
            _add_element(
                root,
                "text",
                x=f"{shape.x:.1f}",
                y=f"{shape.y + shape.size * _BASELINE:.1f}",
                fill=shape.colour,
                font_size=shape.size,
                font_weight=shape.bold and "bold",
                text_anchor=shape.anchor,
                transform=shape.vertical and f"rotate(-90 {shape.x:.1f} {shape.y:.1f})",
            ).text = shape.text
        elif isinstance(shape, Raster):
            _add_raster(root, *shape)
        elif shape.boxes:
            paths = (f"M{x:.2f} {y:.2f}h{w:.2f}v{h:.2f}H{x:.2f}z" for x, y, w, h in shape.boxes)
            _add_element(root, "path", d="".join(paths), fill=shape.colour, opacity=shape.opacity)
    ElementTree(root).write(file, "utf-8", xml_declaration=True)


def _add_element(parent: Element, tag: str, **attributes: object) -> Element:
    given = {name.replace("_", "-"): str(value) for name, value in attributes.items() if value}
    return SubElement(parent, tag, given)


def _add_raster(root: Element, box: Box, pixels: NDArray[np.uint8]) -> None:
    """Add one path for each colour, with a stroke for each run of that colour in a row."""
    rows, columns, channels = pixels.shape
    rgb = pixels[..., :3].astype(np.int64) @ [1 << 16, 1 << 8, 1]
    if channels == 4:
        rgb[pixels[..., 3] == 0] = -1
    starts = np.flatnonzero(np.diff(rgb, prepend=-2))
    runs, colours = np.column_stack([starts, np.diff(starts, append=rgb.size)]), rgb.flat[starts]
    scale = f"scale({box.width / columns:g} {-box.height / rows:g})"
    transform = f"translate({box.left:g} {box.bottom:g}) {scale} translate(0 0.5)"
    group = _add_element(root, "g", shape_rendering="crispEdges", transform=transform)
    for colour in sorted(set(colours.tolist()) - {-1}):
        own = runs[colours == colour].tolist()
        path = "".join(f"M{start % columns} {start // columns}h{length}" for start, length in own)
        _add_element(group, "path", d=path, stroke=f"#{colour:06x}")


def write_png(shapes: Iterable[PictureShape], page: Box, file: BinaryIO) -> None:
    """Write a PNG. A letter that the font lacks becomes a box."""
    image = Image.new("RGB", _pixel_edges(page)[2:])
    pen = ImageDraw.Draw(image, "RGBA")
    for shape in shapes:
        if isinstance(shape, TextLine):
            _paint_text(image, shape)
        elif isinstance(shape, Raster):
            left, top, right, bottom = _pixel_edges(shape.box)
            cells = Image.fromarray(shape.pixels[::-1]).convert("RGBA")
            cells = cells.resize((right - left, bottom - top), Image.Resampling.NEAREST)
            image.paste(cells, (left, top), cells)
        else:
            colour = (*ImageColor.getrgb(shape.colour), round(255 * shape.opacity))
            for left, top, right, bottom in map(_pixel_edges, shape.boxes):
                # Pillow includes both corners. However thin a box is, it gets one pixel.
                pen.rectangle((left, top, max(right - 1, left), max(bottom - 1, top)), colour)
    image.save(file, "png")


def _pixel_edges(box: Box) -> tuple[int, int, int, int]:
    edges = (box.left, box.top, box.right, box.bottom)
    left, top, right, bottom = (round(edge * _PIXELS_PER_POINT) for edge in edges)
    return left, top, right, bottom


def _paint_text(image: Image.Image, line: TextLine) -> None:
    # It is written large into a mask and then reduced, as hinting crowds small letters.
    size = line.size * _PIXELS_PER_POINT * _OVERSAMPLING
    font = _font(size, bold=line.bold)
    length = font.getlength(line.text)
    mask = Image.new("L", (round(length + size), round(2 * size)))
    baseline = (mask.width / 2, size * (1 + _BASELINE))
    ImageDraw.Draw(mask).text(baseline, line.text, 255, font, anchor="ms")
    mask = mask.reduce(_OVERSAMPLING).rotate(90 if line.vertical else 0, expand=True)
    shift = {"start": 0.5, "middle": 0, "end": -0.5}[line.anchor] * length / _OVERSAMPLING
    left = line.x * _PIXELS_PER_POINT + shift - mask.width / 2
    top = line.y * _PIXELS_PER_POINT - mask.height / 2
    image.paste(line.colour, (round(left), round(top)), mask)


@functools.cache
def _font(size: float, *, bold: bool) -> ImageFont.FreeTypeFont:
    """Return the host's DejaVu Sans, which has more scripts, or else the packaged font."""
    try:
        return ImageFont.truetype(_HOST_FONT.format("-Bold" if bold else ""), size)
    except OSError:
        fonts = importlib.resources.files("font_source_sans_pro") / "files"
        path = fonts / f"SourceSansPro-{'Bold' if bold else 'Regular'}.ttf"
        return ImageFont.truetype(str(path), size * 1.15)  # Its letters are smaller.
