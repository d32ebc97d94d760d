"""The manifest of model format 2 as that of today. Its search had fixed weights, and its grade fixed rules."""

from typing import Any

from gumbelscan.io.files import typed

_WEIGHTS = {
    **{"guess_depth": 0.3, "layer_depth": 0.4, "layer_sides": 0, "layer_skip": 0, "layer_map": 0.5},
    **{"region_map": 0.5, "region_appearance": 0.2, "region_overlap": 0.7, "region_pose": 0.12, "region_size": 0},
    **{"elongation": 0, "layer_suppleness": 1},
}
_BREADTH = {
    "stride": 1,
    "poses": 3000,
    "nudges": 60,
    "guess_margin": 100,
    "finalist_margin": 0.8,
    "narrow_strips": 3,
}
_LIMITS = {"support": "least_support", "score": "least_score", "size_range_units": "size_range_units"}


def migrate(manifest: dict[str, Any]) -> dict[str, Any]:
    structures = [
        each | {"grading": {"type": "limits"} | {new: each.get(old) for new, old in _LIMITS.items()}}
        for each in typed(manifest.get("structures"), list[dict[str, Any]])
    ]
    search = {"weights": _WEIGHTS, "breadth": _BREADTH, "mirrored": False, "pooling": [1, 1]}
    return manifest | search | {"structures": structures}
