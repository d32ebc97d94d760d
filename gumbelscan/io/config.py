"""Settings from a config, options or keyword arguments, checked; and settings back to YAML."""

import math
import os
import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields
from functools import cache
from pathlib import Path
from typing import Any, get_args

import yaml

from gumbelscan import __version__
from gumbelscan.contours.definitions import Definition, Kind
from gumbelscan.errors import UsageError, nearest
from gumbelscan.geometry import Box
from gumbelscan.io.yaml_text import read_yaml
from gumbelscan.settings import FIELDS, Settings
from gumbelscan.window import Apex

FORMAT_VERSION = 1
"""Of the output folder, as recorded in its run.yaml."""

_RECORD_KEYS = ("gumbelscan_version", "format_version", "model_sha256")
_MAX_COORDINATE = 1_000_000


def load_settings(path: Path) -> Settings:
    return make_settings(path)


def make_settings(config: str | os.PathLike[str] | None = None, **overrides: Any) -> Settings:
    """The defaults, overridden by the config file, overridden by every keyword that is not None."""
    values = _from_file(Path(config)) if config is not None else {}
    values |= _checked(overrides, Path(), "")
    return Settings(**values)


def defaults_yaml() -> str:
    """A config that changes nothing, with each setting explained."""
    blocks = []
    for name, value in plain_settings(Settings(), every=True).items():
        comment = textwrap.fill(FIELDS[name].metadata["help"], 100, initial_indent="# ", subsequent_indent="# ")
        blocks.append(f"{comment}\n{yaml.safe_dump({name: value})}")
    return "\n".join(blocks)


def record_yaml(settings: Settings, model_sha256: str | None) -> bytes:
    """The content of run.yaml."""
    record = dict(zip(_RECORD_KEYS, (__version__, FORMAT_VERSION, model_sha256), strict=True))
    return yaml.safe_dump(
        record | plain_settings(settings), sort_keys=False, allow_unicode=True, default_flow_style=None, width=1000
    ).encode()


def plain_settings(settings: Settings, every: bool = False) -> dict[str, Any]:
    """As a config would hold them. Those that cannot change a result are left out, unless `every`."""

    def plain(value: Any) -> Any:
        if isinstance(value, tuple):
            return [plain(item) for item in value]
        return str(value) if isinstance(value, Path) else value

    values = {
        name: plain(getattr(settings, name)) for name in FIELDS if every or FIELDS[name].metadata["shapes_results"]
    }
    values["measurements"] = {
        each.name: {key: plain(value) for key, value in asdict(each).items() if key != "name" and value is not None}
        for each in settings.measurements
    }
    return values


def _from_file(path: Path) -> dict[str, Any]:
    given = read_yaml(path) or {}
    if not isinstance(given, dict):
        raise UsageError(f"{path}: a config is lines of `key: value`, as `gumbelscan defaults` prints them")
    if given.get("format_version", str(FORMAT_VERSION)) != str(FORMAT_VERSION):
        raise UsageError(
            f"{path}: format_version is {given['format_version']}, and gumbelscan {__version__} reads "
            f"{FORMAT_VERSION}. Upgrade gumbelscan."
        )
    return _checked({key: given[key] for key in given if key not in _RECORD_KEYS}, path.parent, f"{path}: ")


def _checked(given: Mapping[str, Any], base: Path, where: str) -> dict[str, Any]:
    """The settings that were given, as their own types. Relative paths start from `base`."""
    values = {}
    for key, value in given.items():
        if key not in FIELDS:
            raise UsageError(f"{where}unknown setting `{key}`. Did you mean `{nearest(key, FIELDS)}`?")
        if value is None:
            continue
        try:
            value = _PARSERS[key](value) if key in _PARSERS else getattr(_validated(Settings, {key: value}), key)
        except ValueError as error:
            raise UsageError(f"{where}{key}: {error}") from None
        values[key] = Path(os.path.abspath(base / os.path.expanduser(value))) if isinstance(value, Path) else value  # noqa: PTH100, PTH111
    return values


@cache
def _adapter(kind: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def _validated(kind: type, given: Mapping[str, Any]) -> Any:
    from pydantic import ValidationError  # a tenth of a second, which a run that only names its files is spared

    try:
        return _adapter(kind).validate_python(given)
    except ValidationError as error:
        problems = sorted(error.errors(), key=lambda each: each["type"] != "unexpected_keyword_argument")
        raise ValueError(_explain(kind, problems[0])) from None


def _explain(kind: type, problem: Any) -> str:
    context, value, key = problem.get("ctx", {}), problem["input"], str(next(iter(problem["loc"]), ""))
    inside = f"{key}: " if key and kind is not Settings else ""
    if problem["type"] == "unexpected_keyword_argument":
        valid = [each.name for each in fields(kind) if each.name != "name"]
        return f"unknown key `{key}`. Did you mean `{nearest(key, valid)}`?"
    if problem["type"] == "literal_error":
        valid = list(get_args(FIELDS[key].type if kind is Settings else Kind))
        return f"{inside}`{value}` is not one of {', '.join(valid)}. Did you mean `{nearest(str(value), valid)}`?"
    if "ge" in context or "le" in context:
        return f"{inside}{value} is out of range. The nearest valid value is {context.get('ge', context.get('le')):g}."
    if problem["type"] == "value_error":
        return str(context["error"])
    if problem["type"] == "missing":
        return f"`{key}` is missing"
    return f"{inside}`{value}` is not valid. {problem['msg']}."


def _numbers(value: Any) -> list[float] | None:
    """From a number, a list of them, or text with commas. None if it is anything else."""
    parts: Any = re.split(r"\s*,\s*|\s+", value.strip()) if isinstance(value, str) else value
    try:
        numbers = [float(part) for part in (parts if hasattr(parts, "__len__") else [parts])]
    except (TypeError, ValueError):
        return None
    return numbers if all(math.isfinite(each) and abs(each) <= _MAX_COORDINATE for each in numbers) else None


def _word(value: Any, words: tuple[str, ...], otherwise: str) -> str:
    if isinstance(value, str) and value.lower() in words:
        return value.lower()
    hint = f" Did you mean `{nearest(value, words)}`?" if isinstance(value, str) and value.isalpha() else ""
    raise ValueError(f"`{value}` is not {', '.join(words)} or {otherwise}.{hint}")


def _path(value: Any) -> Path:
    if not isinstance(value, str | os.PathLike) or not str(value) or "\0" in str(value):
        raise ValueError(f"`{value}` is not the name of a file or folder")
    return Path(value)


def _window(value: Any) -> Any:
    numbers = _numbers(value)
    if numbers and len(numbers) == 4:
        if any(each % 1 for each in numbers) or min(numbers[:2]) < 0 or min(numbers[2:]) < 1:
            raise ValueError(f"`{value}`: X and Y are whole pixels from 0, and W and H from 1")
        return Box(*map(int, numbers))
    if isinstance(value, list | tuple) and len(value) >= 3:
        vertices = [_numbers(each) or [] for each in value]
        if all(len(each) == 2 for each in vertices):
            return tuple(map(tuple, vertices))
    return _word(value, ("auto", "full"), "X,Y,W,H (or in a config, three or more [x, y])")


def _apex(value: Any) -> Any:
    numbers = _numbers(value)
    return Apex(*numbers) if numbers and len(numbers) == 2 else _word(value, ("auto", "none"), "X,Y")


def _spacing(value: Any) -> Any:
    numbers = _numbers(value)
    if numbers is None and isinstance(value, str | os.PathLike) and Path(value).suffix[1:].isalpha():
        return _path(value)
    if isinstance(value, str) and re.fullmatch(r"\d+,\d+", value):
        raise ValueError(f"`{value}` is ambiguous. Write decimals with a point: 0.25, or 0.25,0.3 for two axes.")
    if not numbers or len(numbers) > 2:
        raise ValueError(f"`{value}` is not a number of millimetres per pixel, two of them, or a .csv file")
    if not all(1e-5 <= each <= 100 for each in numbers):
        closest = 1e-5 if min(numbers) < 1e-5 else 100
        raise ValueError(f"{value} is out of range. The nearest valid value is {closest:g} (millimetres per pixel).")
    return numbers[0], numbers[-1]


def _measurements(value: Any) -> Any:
    if not isinstance(value, Mapping) or not all(isinstance(each, Mapping) for each in value.values()):
        raise ValueError("write a line for each, such as `loin_area: {kind: area, of: loin}`")
    definitions = []
    for name, given in value.items():
        try:
            definitions.append(_validated(Definition, {**given, "name": name}))
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    return tuple(definitions)


_PARSERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(["input", "output", "model"], _path),
    "window": _window,
    "apex": _apex,
    "spacing": _spacing,
    "measurements": _measurements,
}
