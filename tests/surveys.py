"""Reads what a survey wrote."""

import csv
import json
import sys

COMMAND = [sys.executable, "-m", "fastfruit", "survey"]


def table(out, name="fruits.csv"):
    with (out / name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def summary(out):
    return json.loads((out / "summary.json").read_text())


def finished(out):
    return len(list(out.glob("passes/[!.]*/pass.json")))
