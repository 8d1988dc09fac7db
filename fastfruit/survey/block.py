"""A block's counted rows, with what the user has said about them."""

from dataclasses import dataclass, field
from datetime import date

from fastfruit.survey.passes import Job
from fastfruit.survey.records import CountedFruit, Pass
from fastfruit.survey.reference import Reference
from fastfruit.survey.weights import Weight


@dataclass(frozen=True, kw_only=True)
class Choices:
    """None of these changes a stored pass."""

    name: str
    grades_mm: list[float]
    day: date | None = None
    weights: dict[str, Weight] = field(default_factory=dict)  # by class
    different_rows: bool = False
    count_fallen: bool = False
    tree_spacing_m: float | None = None
    row_spacing_m: float | None = None
    trees_per_photo: float | None = None


@dataclass(frozen=True, kw_only=True)
class Row:
    job: Job
    found: Pass
    length_m: float | None = None  # of the row that its fruit hangs in
    reference: Reference | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.job.name

    def fruits_of(self, label: str) -> list[CountedFruit]:
        return [fruit for fruit in self.found.fruits if fruit.label == label]


@dataclass(frozen=True, kw_only=True)
class Block:
    choices: Choices
    rows: list[Row]
    failed: dict[str, str]  # why a source is missing, by its row
    notes: list[str]
    sheet_account: str = ""

    @property
    def fruits(self) -> list[CountedFruit]:
        return [fruit for row in self.rows for fruit in row.found.fruits]
