"""One picture of a scan file, with what the file says about it."""

from dataclasses import dataclass

from gumbelscan.core.geometry import Box, Grey, Spacing


@dataclass(frozen=True, eq=False)
class Frame:
    """`index` counts from 0. `region` is the tissue region of a DICOM file, and `spacing` the file's own scale."""

    pixels: Grey
    index: int = 0
    time_s: float | None = None
    region: Box | None = None
    spacing: Spacing | None = None
