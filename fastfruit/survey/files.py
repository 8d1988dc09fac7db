"""Writes a survey's files."""

from pathlib import Path

from fastfruit.survey import tables
from fastfruit.survey.block import Block
from fastfruit.survey.figures import Figures
from fastfruit.survey.folder import replace_files
from fastfruit.survey.report import survey_report
from fastfruit.survey.summary import summarise


def write_survey(block: Block, out: Path) -> Figures:
    """Returns the summary."""
    summary, photos = summarise(block), tables.photo_lines(block)
    rows = tables.row_lines(summary)
    contents = {
        "fruits.csv": tables.fruits_csv(block),
        "rows.csv": tables.as_csv(rows),
        "photos.csv": tables.as_csv(photos) if photos else None,
        "photos.geojson": tables.geojson(photos),
        "report.html": survey_report(block, summary, rows, photos),
        "summary.json": tables.as_json(summary),
    }
    replace_files(out, contents, scratch=out / "passes")
    return summary
