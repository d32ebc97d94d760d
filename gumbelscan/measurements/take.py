"""Taking a frame's measurements, and naming their columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gumbelscan.core.geometry import Contour, Spacing, as_reasons
from gumbelscan.core.units import unit_mm
from gumbelscan.measurements import architecture, intensity, regions, thickness
from gumbelscan.measurements.definitions import KINDS, Definition
from gumbelscan.measurements.scene import Finding, Scene, Unmeasurable
from gumbelscan.window.upright import Upright

_METHODS: dict[str, Callable[[Scene, Definition], Finding]] = {
    "thickness": thickness.thickness,
    "area": regions.area,
    "perimeter": regions.perimeter,
    "depth": regions.extent,
    "width": regions.extent,
    "long_axis": regions.long_axis,
    "short_axis": regions.short_axis,
    "count": regions.totals,
    "total_area": regions.totals,
    "fascicle_angle": architecture.fascicle_angle,
    "pennation": architecture.pennation,
    "fascicle_length": architecture.fascicle_length,
    "intensity": intensity.grey_levels,
    "texture": intensity.grey_levels,
}


@dataclass(frozen=True)
class Measured:
    values: dict[str, float]
    """By name and unit: `backfat_mm` and `loin_area_mm2`, or `backfat_px` and `loin_area_px2` without a scale."""
    calipers: tuple[Contour, ...]
    """A line for each length that was taken at one place and for each fascicle, and the outline of each patch."""
    problems: tuple[str, ...]
    """Why a measurement is missing from `values`, or is in doubt."""


def measure(
    contours: Sequence[Contour],
    definitions: Sequence[Definition],
    spacing: Spacing | None = None,
    scan: Upright | None = None,
    units: str = "mm",
) -> Measured:
    """The contours are upright, as the scan is."""
    scene, names = Scene(contours, spacing, scan), {contour.name for contour in contours}
    values: dict[str, float] = {}
    calipers: dict[bytes, Contour] = {}
    missing: dict[str, list[str]] = {}
    doubts: list[str] = []
    for definition in definitions:
        name = definition.name
        if definition.optional and not definition.counts and not names.issuperset(definition.needs):
            continue
        try:
            finding = _METHODS[definition.kind](scene, definition)
        except Unmeasurable as reason:
            missing.setdefault(str(reason), []).append(name)
            continue
        if finding.value is not None:
            values |= _column(definition, finding.value, units if spacing else "px")
        values |= {f"{name}_{more}": value for more, value in finding.more.items()}
        calipers |= {xy.tobytes(): Contour(name, xy, closed=len(xy) > 2) for xy in finding.marks}
        doubts += as_reasons(name, finding.doubts)
    problems = [f"no {', '.join(names)}: {reason}" for reason, names in missing.items()]
    return Measured(values, tuple(calipers.values()), tuple(dict.fromkeys([*problems, *doubts])))


def _column(definition: Definition, value: float, unit: str) -> dict[str, float]:
    name, size = definition.name, unit_mm(unit) or 1
    match KINDS[definition.kind].quantity:
        case "length":
            return {f"{name}_{unit}": value / size}
        case "area":
            return {f"{name}_{unit}2": value / size**2}
        case "angle":
            return {f"{name}_deg": value}
        case _:
            return {name if name.endswith("count") else f"{name}_count": value}
