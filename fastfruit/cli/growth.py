"""`fastfruit growth`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fastfruit.cli import options
from fastfruit.cli.survey_options import date_in, grades_in
from fastfruit.errors import InputError
from fastfruit.outputs.terminal import new_table, plain_console, printable


def growth(
    surveys: Annotated[list[Path], typer.Argument(metavar="SURVEY...", help="The folders of one block's surveys.")],
    harvest: Annotated[str | None, typer.Option(help="Project the sizes to this day.", metavar="YYYY-MM-DD")] = None,
    dates: Annotated[
        str | None, typer.Option(help="One for each survey.", metavar="YYYY-MM-DD,...", show_default="their own")
    ] = None,
    grades: Annotated[
        str | None, typer.Option(help="The limits between grades.", metavar="MM,...", show_default="the last survey's")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for a report, a table and JSON.", metavar="DIR")] = None,
    json: options.Json = False,
) -> None:
    """Follow the fruit's size through surveys of several dates, and project it to the harvest."""
    from fastfruit.survey.growth_files import summarise_season, write_growth
    from fastfruit.survey.season import read_season
    from fastfruit.survey.tables import as_json

    days = [date_in(text, "--dates") for text in dates.split(",")] if dates else None
    if days and len(days) != len(surveys):
        raise InputError(f"--dates has {len(days)} days for {len(surveys)} surveys; give one for each, in their order")
    harvest_day, season = date_in(harvest, "--harvest") if harvest else None, read_season(surveys, days)
    summary = summarise_season(season, harvest_day, grades_in(grades) if grades else season.grades_mm)
    if out:
        write_growth(summary, out)
    if json:
        typer.echo(as_json(summary), nl=False)
    else:
        _print(summary, out)


def _print(summary: dict[str, Any], out: Path | None) -> None:
    from fastfruit.survey.figures import grade_names

    console, grades = plain_console(), grade_names(summary["grades_mm"])
    for label, own in summary["classes"].items():
        table = new_table("date", "sized", "mean mm", "90% interval", left=("date",))
        for day in own["dates"]:
            mean = day["mean_mm"]
            table.add_row(str(day["date"]), str(day["sized"]), str(mean["value"]), f"{mean['low']} to {mean['high']}")
        console.print(table)
        texts = [_with_interval(own["mm_per_day"], "mm a day")]
        if own["recent_from"] != own["dates"][0]["date"]:
            texts.append(f"since {own['recent_from']}, {_with_interval(own['recent_mm_per_day'], 'mm a day')}")
        if harvest := own["harvest"]:
            shares = zip(grades, harvest["grades_percent"], strict=True)
            texts.append(f"projected for {harvest['date']}, {_with_interval(harvest['mean_mm'], 'mm')}")
            texts += [f"  {name} mm, {_with_interval(percent, '%')}" for name, percent in shares]
        for text in texts + own["warnings"]:
            console.print(printable(f"{label}: {text}"))
    for text in summary["warnings"] + ([f"Report: {out / 'growth.html'}"] if out else []):
        console.print(printable(text))


def _with_interval(estimate: dict[str, float], unit: str) -> str:
    return f"{estimate['value']:g} {unit} ({estimate['low']:g} to {estimate['high']:g})"
