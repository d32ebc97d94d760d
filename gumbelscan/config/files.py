"""Settings from a config, options or keyword arguments, checked; and settings back to YAML."""

import os
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from gumbelscan import __version__
from gumbelscan.config.presets import config_path
from gumbelscan.config.settings import FIELDS, READY_MADE, Settings, check_settings, plain
from gumbelscan.config.yaml_text import read_yaml
from gumbelscan.core.errors import UsageError
from gumbelscan.core.window import Framing

FORMAT_VERSION = 2
"""Of the output folder, as recorded in its run.yaml."""

SCALES = {"spacing", "ruler", "probe_width"}
_RECORD_KEYS = ("gumbelscan_version", "format_version", "model_sha256", "spacing_sha256")


def make_settings(config: str | os.PathLike[str] | None = None, **overrides: Any) -> Settings:
    """The defaults, overridden by the config file or preset, overridden by every keyword that is not None."""
    values, recorded = _from_file(config_path(Path(config))) if config is not None else ({}, {})
    overrides = _checked(overrides, Path(), "")
    if overrides.keys() & SCALES and not any(isinstance(each.get("spacing"), Path) for each in (values, overrides)):
        # One way to find every scan's scale takes the place of another. A table covers only the scans that it lists.
        values = {key: value for key, value in values.items() if key not in SCALES}
    values |= overrides
    checksums = {name: recorded.get(f"{name}_sha256") for name in ("model", "spacing") if name not in overrides}
    return Settings(**values, given=frozenset(values), recorded=tuple(checksums.items()))


def defaults_yaml() -> str:
    """A config that changes nothing, with each setting explained."""
    blocks = []
    for name, value in plain_settings(Settings(), every=True).items():
        text = FIELDS[name].metadata["help"]
        if name in Framing._fields:
            text, value = f"{text} Unset, as the model learned it, or else {str(value).lower()}.", None
        comment = textwrap.fill(text, 100, initial_indent="# ", subsequent_indent="# ")
        blocks.append(f"{comment}\n{yaml.safe_dump({name: value})}")
    return "\n".join(blocks)


def record_yaml(settings: Settings, model_sha256: str | None = None, spacing_sha256: str | None = None) -> bytes:
    """The content of run.yaml."""
    record = dict(zip(_RECORD_KEYS, (__version__, FORMAT_VERSION, model_sha256, spacing_sha256), strict=True))
    return yaml.safe_dump(
        record | plain_settings(settings), sort_keys=False, allow_unicode=True, default_flow_style=None, width=1000
    ).encode()


def plain_settings(settings: Settings, every: bool = False) -> dict[str, Any]:
    """As a config would hold them. Those that cannot change a result are left out, unless `every`."""

    names = [name for name in FIELDS if every or FIELDS[name].metadata["shapes_results"]]
    values = {name: plain(getattr(settings, name)) for name in names}
    return values | {"measurements": {each.name: plain(each) for each in settings.measurements}}


def described_settings(settings: Settings) -> dict[str, str]:
    """Those that are set, as text to pass on: of a path, only the last part is given."""

    def text(value: Any) -> str:
        if isinstance(value, dict):
            return "; ".join(f"{key}: {text(item)}" for key, item in value.items())
        if isinstance(value, list):
            return ", ".join(map(text, value))
        return ("yes" if value else "no") if isinstance(value, bool) else str(value)

    values = plain_settings(settings)
    values |= {name: own.name for name in values if isinstance(own := getattr(settings, name), Path)}
    values |= {f"measurement {name}": each for name, each in values.pop("measurements").items()}
    return {name: text(value) for name, value in values.items() if value is not None}


def _from_file(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings, and what a run has recorded beside them."""
    given = read_yaml(path) or {}
    if not isinstance(given, dict):
        raise UsageError(f"{path}: a config is lines of `key: value`, as `gumbelscan defaults` prints them")
    if given.get("format_version", "1") not in map(str, range(1, FORMAT_VERSION + 1)):
        raise UsageError(
            f"{path}: format_version is {given['format_version']}, and gumbelscan {__version__} reads up to "
            f"{FORMAT_VERSION}. Upgrade gumbelscan."
        )
    recorded = {key: given.pop(key, None) for key in _RECORD_KEYS}
    return _checked(given, path.parent, f"{path}: "), recorded


def _checked(given: Mapping[str, Any], base: Path, where: str) -> dict[str, Any]:
    """Relative paths start from `base`."""
    values, problems = check_settings(given)
    if problems:
        raise UsageError("\n".join(where + problem for problem in problems))
    paths = {key: base / os.path.expanduser(value) for key, value in values.items() if isinstance(value, Path)}  # noqa: PTH111
    if values.get("model") in READY_MADE and not paths["model"].is_file():
        del paths["model"]
    return values | {key: Path(os.path.abspath(path)) for key, path in paths.items()}  # noqa: PTH100
