"""The model file: a signature, a version, a checksum, one line of JSON, and the arrays that the JSON refers to."""

import hashlib
import json
import math
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from gumbelscan.contours.model import Model, check_model
from gumbelscan.errors import InputError

FORMAT_VERSION = 1
MAX_BYTES = 16 * 2**20

_SIGNATURE = b"gumbelscan model"
_MAX_DESCRIPTION_BYTES = 2**18


def model_bytes(model: Model) -> bytes:
    arrays = bytearray()
    description = json.dumps(_encode(model, arrays), separators=(",", ":"), allow_nan=False)
    body = description.encode() + b"\n" + arrays
    return b"%s\n%d\n%s\n%s" % (_SIGNATURE, FORMAT_VERSION, hashlib.sha256(body).hexdigest().encode(), body)


def read_model(path: str | Path) -> Model:
    """Raises InputError unless the file is a whole and consistent model that this version can use."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read the model: {error.strerror}") from None
    if not data.startswith(_SIGNATURE):
        raise InputError(f"{path}: not a gumbelscan model; `gumbelscan learn` makes one")
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than {MAX_BYTES // 2**20} MB, the limit for a model")
    try:
        return _parse(data, path)
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: the model is damaged ({error}); copy it again or learn it again") from None


def _parse(data: bytes, path: Path) -> Model:
    signature, version, checksum, body = [*data.split(b"\n", 3), b"", b"", b""][:4]
    if signature != _SIGNATURE or not version.isdigit() or len(version) > 6 or int(version) == 0:
        raise ValueError("its first lines were altered")
    if int(version) > FORMAT_VERSION:
        raise InputError(
            f"{path}: the model has format version {int(version)}, and this gumbelscan reads up to {FORMAT_VERSION}; "
            "upgrade gumbelscan, or learn the model again"
        )
    if hashlib.sha256(body).hexdigest().encode() != checksum:
        raise ValueError("its checksum does not match")
    description, _, arrays = body.partition(b"\n")
    if len(description) > _MAX_DESCRIPTION_BYTES:
        raise ValueError("its description is too long")
    numbers = _Numbers(arrays)
    model: Model = _decode(Model, json.loads(description), numbers)
    check_model(model)
    return model


def _encode(value: Any, arrays: bytearray) -> Any:
    if isinstance(value, np.ndarray):
        arrays += value.astype(value.dtype.newbyteorder("<")).tobytes()
        return list(value.shape)
    if is_dataclass(value):
        return {name: _encode(getattr(value, name), arrays) for name in _saved_fields(value)}
    return [_encode(item, arrays) for item in value] if isinstance(value, tuple) else value


class _Numbers:
    """The arrays of a file, handed out in the order in which they were written."""

    def __init__(self, data: bytes) -> None:
        self.rest = memoryview(data)

    def take(self, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        if not 0 < len(shape) <= 3 or min(shape) < 1 or (size := math.prod(shape) * dtype.itemsize) > len(self.rest):
            raise ValueError("an array has an impossible size")
        array = np.frombuffer(self.rest[:size], dtype.newbyteorder("<")).astype(dtype).reshape(shape)
        self.rest = self.rest[size:]
        return array


def _decode(kind: Any, value: Any, numbers: _Numbers) -> Any:
    """Build a value of the annotated type `kind`. The file supplies numbers and text, and never names a type."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return _decode(next((option for option in arguments if _fits(option, value)), arguments[0]), value, numbers)
    if origin is np.ndarray:
        return numbers.take(_decode(tuple[int, ...], value, numbers), np.dtype(get_args(arguments[1])[0]))
    if origin is tuple and isinstance(value, list):
        return tuple(_decode(arguments[0], item, numbers) for item in value)
    if _fits(kind, value):
        if not isinstance(value, dict):
            return value
        hints = get_type_hints(kind)
        return kind(**{name: _decode(hints[name], value[name], numbers) for name in _saved_fields(kind)})
    raise ValueError(f"its description has no valid {kind.__name__} where one belongs")


def _fits(kind: Any, value: Any) -> bool:
    if is_dataclass(kind):
        return isinstance(value, dict) and value.keys() == set(_saved_fields(kind))
    return type(value) is kind and (kind is not float or math.isfinite(value))


def _saved_fields(record: Any) -> list[str]:
    return [field.name for field in fields(record) if not field.metadata.get("private")]
