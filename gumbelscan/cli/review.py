from pathlib import Path
from typing import Any

import click

from gumbelscan.cli.closing import echo_measured, echo_notices
from gumbelscan.cli.options import EXISTING, images_option, setting_options
from gumbelscan.cli.serving import browser_option, serve


@click.command()
@click.argument("out", type=EXISTING)
@browser_option
@images_option
@setting_options("jobs", "timeout")
def command(out: Path, browser: bool, images: Path | None, **workers: Any) -> None:
    """Go through the doubtful scans of the run in OUT in your browser, and accept, mend or exclude each.

    The run's tables follow every change.

    \b
    Example:
      gumbelscan review out
    """
    from gumbelscan.app.review import ReviewDesk
    from gumbelscan.config.files import make_settings

    desk = ReviewDesk(out, images, make_settings(**workers))
    serve(desk.app(), desk.ended, browser)

    tally = desk.close()
    echo_notices(desk.notices)
    if (out / "measurements.csv").exists():
        echo_measured(tally, out)
