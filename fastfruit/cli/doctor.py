"""`fastfruit doctor`."""

import msgspec
import typer

from fastfruit.cli import options
from fastfruit.outputs.terminal import plain_console, printable


def doctor(
    context: typer.Context,
    device: options.Device = None,
    fps: options.Fps = None,
    resolution: options.Resolution = None,
    config_file: options.ConfigFile = None,
    json: options.Json = False,
) -> None:
    """Check the board, the networks and the cameras. Exits 1 if it finds a fault."""
    from fastfruit.diagnostics.doctor import examine

    console, findings = plain_console(), []
    for finding in examine(options.configure(context)):
        findings.append(finding)
        if not json:
            console.print(printable(f"{finding.topic:16} {finding.detail}"))
            if finding.fault:
                console.print(printable(f"{'  FAULT':16} {finding.fault}"), style="red")
    faults = sum(finding.fault is not None for finding in findings)
    typer.echo(
        msgspec.json.encode({"version": 1, "findings": findings})
        if json
        else f"{faults or 'No'} fault{'s' * (faults != 1)}."
    )
    if faults:
        raise typer.Exit(1)
