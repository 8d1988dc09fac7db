"""A PDF page that prints at true scale, with a ruler to check the print by."""

import io
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from fastfruit.arrays import Array
from fastfruit.errors import InputError
from fastfruit.formats.documents import write_whole

PAPERS_MM = {"a4": (297.0, 210.0), "letter": (279.4, 215.9), "a3": (420.0, 297.0)}  # in landscape
RULER_MM = 200
DOTS_PER_MM = 20  # every paper is a whole number of dots
MARGIN_MM = 8  # printers cannot reach the edge
GAP_MM = 8  # a marker needs white around it
_RULER_HEIGHT_MM, _LINE_MM = 9, 4.5
_ADVICE = f'Print at 100% ("actual size"), not "fit to page". The ruler must measure {RULER_MM} mm.'


def write_page(path: Path, pattern: Array, width_mm: float, caption: Sequence[str], paper: str = "a4") -> None:
    """`pattern` is H×W booleans, true for white, and is enlarged to `width_mm`. `caption` is lines of ASCII text.

    All is centred, so a page keeps its scale on other paper that has room for it.
    """
    if path.suffix.lower() != ".pdf":
        raise InputError(f"{path}: the page is a PDF file; name it {path.stem}.pdf")
    if path.exists():
        raise InputError(f"{path} exists, and is never overwritten; choose another name")
    if (paper_mm := PAPERS_MM.get(paper.lower())) is None:
        raise InputError(f"the paper must be one of {', '.join(PAPERS_MM)}, not {paper!r}")
    lines, height_mm = [_ADVICE, *caption], width_mm * pattern.shape[0] / pattern.shape[1]
    total_mm = height_mm + GAP_MM + _RULER_HEIGHT_MM + _LINE_MM * len(lines)
    if width_mm > paper_mm[0] - 2 * MARGIN_MM or total_mm > paper_mm[1] - 2 * MARGIN_MM:
        raise InputError(
            f"{width_mm:g}×{height_mm:g} mm and a ruler do not fit on {paper} paper; "
            "make it smaller, or choose larger paper"
        )

    page = Image.new("1", _dots(*paper_mm), 1)
    middle_mm, top_mm = paper_mm[0] / 2, (paper_mm[1] - total_mm) / 2
    enlarged = Image.fromarray(pattern).resize(_dots(width_mm, height_mm), Image.Resampling.NEAREST)
    page.paste(enlarged, _dots(middle_mm - width_mm / 2, top_mm))
    _draw_footer(ImageDraw.Draw(page), middle_mm, top_mm + height_mm + GAP_MM, lines)
    page.save(pdf := io.BytesIO(), "PDF", resolution=25.4 * DOTS_PER_MM, title=path.stem)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, pdf.getvalue())


def _draw_footer(draw: ImageDraw.ImageDraw, middle_mm: float, top_mm: float, lines: Sequence[str]) -> None:
    font = ImageFont.load_default(3 * DOTS_PER_MM)
    for mark_mm in range(RULER_MM + 1):
        x_mm, length_mm = middle_mm - RULER_MM / 2 + mark_mm, 1.5 + 1.25 * ((mark_mm % 5 == 0) + (mark_mm % 10 == 0))
        draw.line([_dots(x_mm, top_mm), _dots(x_mm, top_mm + length_mm)], fill=0, width=3)
        if mark_mm % 10 == 0:
            draw.text(_dots(x_mm, top_mm + 4.5), str(mark_mm), fill=0, font=font, anchor="mt")
    for number, line in enumerate(lines):
        draw.text(_dots(middle_mm, top_mm + _RULER_HEIGHT_MM + number * _LINE_MM), line, fill=0, font=font, anchor="ma")


def _dots(x_mm: float, y_mm: float) -> tuple[int, int]:
    return round(x_mm * DOTS_PER_MM), round(y_mm * DOTS_PER_MM)
