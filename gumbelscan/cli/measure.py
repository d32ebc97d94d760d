from pathlib import Path
from typing import Any

import click

from gumbelscan.cli.closing import echo_failures, echo_measured, echo_pairing
from gumbelscan.cli.options import config_option, contours_option, setting_options, shape_option
from gumbelscan.core.geometry import Shape


@click.command()
@click.argument("input")
@contours_option()
@setting_options("output")
@shape_option
@config_option
@setting_options("spacing", "flip_vertical", "flip_horizontal", "overlays", "jobs")
def command(contours: Path, shape: Shape, config: Path | None, **options: Any) -> None:
    """Measure the tracings of the scans in INPUT, without a model.

    To mend a run's contour, open its zip from OUT/rois in ImageJ, correct it, save it, and measure that folder.
    The run's own run.yaml brings along its scale and its named measurements.

    \b
    Example:
      gumbelscan measure scans --contours out/rois --config out/run.yaml -o corrected
    """
    from gumbelscan.config.files import make_settings
    from gumbelscan.jobs.measure import measure

    summary = measure(make_settings(config, **options), contours, shape, show_progress=True)

    echo_pairing(summary.pairing)
    echo_measured(summary.tally, summary.output)
    echo_failures(summary.tally.failures)
