from pathlib import Path
from typing import Any

import click

from gumbelscan.cli.closing import counted, echo_failures, echo_pairing, echo_scans
from gumbelscan.cli.options import config_option, contours_option, setting_options, shape_option
from gumbelscan.core.geometry import Shape


@click.command()
@click.argument("input")
@contours_option()
@click.option(
    "-o", "--output", "file", required=True, type=click.Path(path_type=Path), metavar="MODEL", help="The model file."
)
@shape_option
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True, help="Same seed, same model.")
@config_option
@setting_options("window", "apex", "flip_vertical", "flip_horizontal", "jobs", "timeout")
def command(contours: Path, file: Path, shape: Shape, seed: int, config: Path | None, **options: Any) -> None:
    """Learn the structures traced on the scans in INPUT, for `run --model` to find and measure in others.

    About 20 tracings are enough. Layers, regions and several named ones can share a model.

    \b
    Examples:
      gumbelscan learn traced --contours rois -o loin.model
      gumbelscan learn traced --contours masks --shape layers -o muscle.model
    """
    from gumbelscan.config.files import make_settings
    from gumbelscan.jobs.learn import learn

    summary = learn(make_settings(config, **options), contours, file, shape, seed, show_progress=True)

    echo_scans(summary.scans)
    echo_pairing(summary.pairing)
    click.echo(f"Learned from {counted(summary.examples, 'traced image')}. Model: {file}")
    click.echo("Cross-validated error, on tracings held out of training (more tracings lower it):")
    width = max(len(structure.name) for structure in summary.model.structures)
    for structure in summary.model.structures:
        error = structure.validation
        dice = "" if error.dice is None else f", Dice {error.dice:.3f}"
        click.echo(
            f"  {structure.name:<{width}}  mean distance {error.distance_px:.2f} px{dice}; "
            f"worst {error.worst_distance_px:.1f} px, in {error.worst_image}"
        )
    echo_failures(summary.failures)
