"""The closing lines that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from gumbelscan.io.tracings.pairing import Pairing
    from gumbelscan.jobs.tally import Tally

_LISTED = 5


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def echo_some(heading: str, lines: Sequence[str]) -> None:
    """Print the first few of `lines` under `heading` on standard error, or nothing if there are none."""
    if not lines:
        return
    click.echo(f"{heading}:", err=True)
    for line in lines[:_LISTED]:
        click.echo("  " + "".join(each if each.isprintable() else "?" for each in line), err=True)
    if len(lines) > _LISTED:
        click.echo(f"  and {len(lines) - _LISTED:,} more", err=True)


def echo_failures(failures: Sequence[tuple[str, str]]) -> None:
    """List the first few (image, cause) and end with status 1, if there are any."""
    echo_some(f"{len(failures):,} failed", [f"{image}: {cause}" for image, cause in failures])
    if failures:
        raise click.exceptions.Exit(1)


def echo_pairing(pairing: "Pairing") -> None:
    echo_some(f"{counted(len(pairing.untraced), 'image')} without a tracing", pairing.untraced)
    echo_some(f"{counted(len(pairing.orphans), 'tracing')} without an image", pairing.orphans)
    echo_some("Not paired, because the name is ambiguous", pairing.ambiguous)


def echo_measured(tally: "Tally", output: Path) -> None:
    graded_ok = tally.frames - len(tally.failures) - tally.flagged
    click.echo(f"Measurements: {output / 'measurements.csv'} ({graded_ok:,} ok, {tally.flagged:,} to check)")
    if tally.unscaled:
        click.echo(
            f"{counted(tally.unscaled, 'frame')} had no scale and stayed in pixels; --spacing gives millimetres."
        )
