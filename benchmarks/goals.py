"""Prints each figure beside its goal, and keeps the missed ones for one table.

python benchmarks/goals.py   # prints that table, and empties it
"""

import sys
from pathlib import Path

MISSED = Path(__file__).parents[1] / "build" / "missed-goals.tsv"


def report(text: str, met: bool) -> bool:
    """`text` has the goal in brackets, after its figure."""
    print(f"{text}: {'met' if met else 'MISSED'}", flush=True)
    if not met:
        MISSED.parent.mkdir(exist_ok=True)
        with MISSED.open("a", encoding="utf-8") as file:
            file.write(f"{Path(sys.argv[0]).stem}\t{' '.join(text.split())}\n")
    return met


if __name__ == "__main__":
    rows = [line.split("\t") for line in MISSED.read_text("utf-8").splitlines()] if MISSED.exists() else []
    for benchmark, text in [("Benchmark", "Missed figure (goal)"), *rows] if rows else [("None", "")]:
        print(f"{benchmark:12} {text}")
    MISSED.unlink(missing_ok=True)
