"""Model format 1 as the manifest and arrays of format 2.

It had four lines and then raw arrays: a signature, the version, the SHA-256 of the rest, and JSON in which each array
stood as its shape, in the order of the arrays.
"""

import hashlib
import math
from typing import Any

import numpy as np

from gumbelscan.core.errors import Damage
from gumbelscan.io.files import parse_json, typed
from gumbelscan.io.models.schema import Arrays

Record = dict[str, Any]


def migrate(data: bytes) -> tuple[Record, Arrays]:
    _, version, checksum, body = [*data.split(b"\n", 3), b"", b"", b""][:4]
    if version != b"1" or hashlib.sha256(body).hexdigest().encode() != checksum:
        raise Damage("its checksum does not match")
    description, _, numbers = body.partition(b"\n")
    old, arrays, rest = typed(parse_json(description), Record), {}, memoryview(numbers)

    def take(name: str, shape: object, dtype: str = "<f8") -> None:
        nonlocal rest
        sides = typed(shape, tuple[int, ...])
        size = math.prod(sides) * np.dtype(dtype).itemsize
        if not 0 < len(sides) <= 3 or min(sides) < 1 or size > len(rest):
            raise Damage("an array has an impossible size")
        arrays[name], rest = np.frombuffer(rest[:size], dtype).reshape(sides), rest[size:]

    def take_network(at: str, network: object) -> None:
        for part, shapes in typed(network, dict[str, list[Any]]).items():
            for depth, shape in enumerate(shapes, 1):
                take(f"{at}/{part}{depth}", shape, "<f4")

    structures = []
    for number, structure in enumerate(typed(old.get("structures"), list[Record]), 1):
        finder, limits, errors = typed([structure.get(key) for key in ("finder", "limits", "validation")], list[Record])
        shape, pose = typed([finder.get("shape"), finder.get("lie")], list[Record])
        for name in ("wide", "narrow"):
            take_network(f"structure{number}/{name}", finder.get(name))
        parts = {f"shape_{key}": shape.get(key) for key in ("mean", "modes")}
        parts |= {f"pose_{key}": pose.get(key) for key in ("mean", "spread")}
        for name, sides in (parts | {key: pose[key] for key in ("margins", "margin_spreads") if key in pose}).items():
            take(f"structure{number}/{name}", sides)
        if "whole" in pose:
            take_network(f"structure{number}/appearance", pose["whole"])
        own = {"name": structure.get("name"), "kind": "region" if "whole" in pose else "layer"}
        own |= {"least_support": limits.get("support"), "least_score": limits.get("merit")}
        structures.append(
            own | errors | {"size_range_units": [limits.get(f"{end}_size_units") for end in ("least", "most")]}
        )
    for number, network in enumerate(typed(old.get("rounds"), list[Record]), 1):
        take_network(f"maps{number}", network)
    novelty = typed(old.get("outlook"), Record)
    for name in ("mean", "whitening"):
        take(f"novelty/{name}", novelty.get(name))
    new = {"structures": structures, "planes": ["grey", "echoes", "window"], "novelty_limit": novelty.get("limit")}
    return old | new, arrays
