import re
from pathlib import Path

import click

from gumbelscan.cli.closing import counted


def _rows_and_columns(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    size = re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)
    if size is None:
        raise click.BadParameter(f"{text!r} is not a width and a height in pixels, such as 640x480.")
    return int(size[2]), int(size[1])


@click.command()
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option("--count", type=click.IntRange(1, 100_000), default=24, show_default=True, help="How many animals.")
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True, help="Another seed gives other animals."
)
@click.option(
    "--size", metavar="WxH", callback=_rows_and_columns, help="Width and height in pixels.  [default: 424x400]"
)
@click.option(
    "--difficulty",
    type=float,
    metavar="0..1",
    help="0 is a loin with a bright rim, and 1 a loin as live animals show it.  [default: the whole range]",
)
@click.option(
    "--marbling",
    type=float,
    metavar="PERCENT",
    help="The share of the loin that streaks of fat take up, from 0 to 30.  [default: 7 to 18, by animal]",
)
def command(
    out: Path, count: int, seed: int, size: tuple[int, int] | None, difficulty: float | None, marbling: float | None
) -> None:
    """Write simulated pork-loin scans to OUT/images, their exact contours to OUT/contours, and OUT/spacing.csv.

    OUT/animals.csv has each one's difficulty and marbling.

    \b
    Example:
      gumbelscan simulate train --count 20
      gumbelscan simulate test --count 100 --seed 1 --difficulty 1
    """
    from gumbelscan.jobs.simulate import simulate

    simulate(out, count, seed, size, progress=True, difficulty=difficulty, marbling_percent=marbling)
    click.echo(f"Wrote {counted(count, 'simulated scan')} to {out / 'images'}, with contours and spacing.csv in {out}.")
