"""Every setting of a run, declared once. Configs, options, `gumbelscan defaults` and the docs all come from here."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar, Literal

from gumbelscan.contours.definitions import Definition
from gumbelscan.geometry import Box
from gumbelscan.points import DEFAULT_MIN_STRENGTH
from gumbelscan.window import Apex

Polygon = tuple[tuple[float, float], ...]


def _setting(default: Any, text: str, form: str = "", *, shapes_results: bool = True, **limits: float) -> Any:
    """`form` is how a value is written in --help; `limits` are pydantic's ge, gt and le."""
    return field(default=default, metadata={"help": text, "form": form, "shapes_results": shapes_results, **limits})


@dataclass(frozen=True)
class Settings:
    """Checked settings. Make them with `gumbelscan.io.config.make_settings`, which does the checking."""

    __pydantic_config__: ClassVar[Any] = {"extra": "forbid", "allow_inf_nan": False}

    input: Path | None = _setting(None, "The folder of scans, subfolders included, or one file.", "PATH")
    output: Path | None = _setting(None, "The folder for the results.", "OUT", shapes_results=False)
    method: Literal["gumbel", "paper", "intensity", "gradient"] = _setting(
        "gumbel",
        "gumbel links echoes into curves and keeps the convincing ones; paper is the method as published; "
        "intensity and gradient are its baselines.",
    )
    min_strength: float = _setting(
        DEFAULT_MIN_STRENGTH,
        "For gumbel: drop points weaker than this. Lower it to find fainter boundaries, raise it for fewer false ones.",
        "0..1",
        ge=0,
        le=1,
    )
    top_percent: float | None = _setting(
        None,
        "For intensity and gradient: keep this percentage of the window's pixels (the paper uses 13). "
        "Unset, they keep as many as the paper's method finds.",
        "PERCENT",
        ge=0.001,
        le=100,
    )
    window: Literal["auto", "full"] | Box | Polygon = _setting(
        "auto",
        "The scanned area: auto finds it, full is the whole image, X,Y,W,H is a rectangle in pixels. "
        "A config may also give a polygon, as a list of [x, y].",
        "auto|full|X,Y,W,H",
    )
    apex: Literal["auto", "none"] | Apex = _setting(
        "auto",
        "Where the rays of a convex probe meet, in pixels: auto takes it from a fan that was found, none fits columns.",
        "auto|none|X,Y",
    )
    flip_vertical: bool = _setting(False, "The scans are stored upside down, with the probe at the bottom.")
    flip_horizontal: bool = _setting(False, "The scans are mirrored, compared with those that the model learned from.")
    spacing: tuple[float, float] | Path | None = _setting(
        None,
        "Millimetres per pixel: one number, X,Y where the axes differ, or a CSV with a row per image. "
        "Unset, a file's own calibration is used, or else pixels.",
        "MM|X,Y|FILE.csv",
    )
    model: Path | None = _setting(None, "A model from `gumbelscan learn`, to add contours and measurements.", "FILE")
    measurements: tuple[Definition, ...] = _setting(
        (), "Named measurements of the contours. Unset, every thickness, area, perimeter, depth and width is taken."
    )
    overlays: bool = _setting(True, "Draw each scan with what was found in it.")
    jobs: int | None = _setting(
        None, "Worker processes. Unset, one for each core.", "N", shapes_results=False, ge=1, le=1024
    )
    scheduler: str | None = _setting(
        None, "A Dask scheduler whose workers do the work, in place of this machine.", "ADDRESS", shapes_results=False
    )
    timeout: float = _setting(
        60.0, "Seconds after which a frame counts as hung.", "SECONDS", shapes_results=False, ge=1, le=86_400
    )


FIELDS = {each.name: each for each in fields(Settings)}
