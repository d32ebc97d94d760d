from pathlib import Path
from typing import Any

import click

from gumbelscan.cli.options import config_option, setting_options


@click.command()
@click.argument("image", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--x", type=int, metavar="N", help="The column, counted from 0.  [default: the middle of the window]")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    required=True,
    metavar="FILE",
    help="The figure to write: .png, .pdf or .svg.",
)
@click.option("--frame", type=click.IntRange(1), default=1, metavar="N", help="The frame of a clip, counted from 1.")
@config_option
@setting_options("window", "flip_vertical", "flip_horizontal")
def command(image: Path, x: int | None, output: Path, frame: int, config: Path | None, **options: Any) -> None:
    """Plot one column of IMAGE with the Gumbel components that the paper's method fits to it, as in its Figure 4.

    \b
    Example:
      gumbelscan column scans/pig-07.png --x 200 -o column.png
    """
    from gumbelscan.config.files import make_settings
    from gumbelscan.jobs.column import column
    from gumbelscan.report.tables.text import Table, as_terminal

    drawn = column(image, x, output, make_settings(config, **options), frame)

    components = zip(drawn.modes, drawn.spreads_px, drawn.weights, strict=True)
    rows = [[f"{mode:.1f}", f"{spread:.1f}", f"{weight:.3f}"] for mode, spread, weight in components]
    table = Table(f"Components of column {drawn.x}", ["Mode (row)", "Spread px", "Weight"], rows, labels=0)
    click.echo(f"{as_terminal([table])}\n\nFigure: {output}")
