"""A page as one HTML file, with its styles and scripts inside."""

from collections.abc import Mapping
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from gumbelscan.core.palette import COLOURS
from gumbelscan.report.page.pictures import CONTOUR_COLOURS


def render_page(template: str, context: Mapping[str, Any], *packages: str) -> bytes:
    """`packages` have a `files` folder with templates that build on those here."""
    loaders = [PackageLoader(package, "files") for package in (*packages, __package__)]
    environment = Environment(
        loader=ChoiceLoader(loaders), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    html = environment.get_template(template).render(colours=COLOURS, contour_colours=CONTOUR_COLOURS, **context)
    return html.encode(errors="replace")
