"""Eight float32 lanes as one numba value, for loops too short for LLVM's own vectoriser to pay.

Arithmetic operators work on lanes, and a plain number on either side is spread over them. The functions exist
inside compiled code only. LLVM maps the vectors to whatever the processor has, so nothing here is specific to x86.
numba's cache does not notice a change to this file: delete the __pycache__ beside it after one.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)
_FUSE = ("contract",)
_MANTISSA_BITS = 23


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _floats(value: float) -> Any:
    return ir.Constant(_FLOATS, [float(value)] * WIDTH)


def _integers(value: int) -> Any:
    return ir.Constant(_INTEGERS, [value] * WIDTH)


def _as_lanes(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _LANES:
        return value
    first = builder.insert_element(_floats(0), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _integers(0))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_as_lanes(context, builder, *pair) for pair in zip(signature.args, values, strict=True)))

    return lower


def _define_operator(instruction: str, *functions: Any) -> None:
    lower = _lowering(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSE))
    for function in functions:
        type_callable(function)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
        for kinds in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
            lower_builtin(function, *kinds)(lower)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _interpolant(function: Callable[..., Any], degree: int, low: float, high: float) -> list[float]:
    """Power-series coefficients of the Chebyshev interpolant, which is close to the best polynomial of its degree."""
    series = np.polynomial.Chebyshev.interpolate(function, degree, domain=[low, high])
    return list(map(float, series.convert(kind=np.polynomial.Polynomial).coef))


def _horner(builder: Any, coefficients: Sequence[float], x: Any) -> Any:
    value = _floats(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        value = builder.fadd(builder.fmul(value, x, flags=_FUSE), _floats(coefficient), flags=_FUSE)
    return value


def _exp(builder: Any, x: Any) -> Any:
    # exp(x) = 2^n 2^f with n = round(x / ln 2), and multiplying by 2^n is adding n to the exponent's bits.
    rint = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_FLOATS, [_FLOATS]), "llvm.rint.v8f32")
    power = builder.fmul(x, _floats(1 / math.log(2)))
    whole = builder.call(rint, [power])
    mantissa = _horner(builder, _interpolant(np.exp2, 4, -0.5, 0.5), builder.fsub(power, whole))
    exponent = builder.shl(builder.fptosi(whole, _INTEGERS), _integers(_MANTISSA_BITS))
    return builder.bitcast(builder.add(builder.bitcast(mantissa, _INTEGERS), exponent), _FLOATS)


def _log(builder: Any, x: Any) -> Any:
    # log(x) = n ln 2 + log(m), with the mantissa m between 1/√2 and √2.
    bits, low = builder.bitcast(x, _INTEGERS), np.float32(0.5**0.5)
    exponent = builder.ashr(builder.sub(bits, _integers(int(low.view(np.int32)))), _integers(_MANTISSA_BITS))
    mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, _integers(_MANTISSA_BITS))), _FLOATS)
    series = _interpolant(np.log1p, 8, float(low) - 1, 2 * float(low) - 1)
    whole = builder.fmul(builder.sitofp(exponent, _FLOATS), _floats(math.log(2)), flags=_FUSE)
    return builder.fadd(whole, _horner(builder, series, builder.fsub(mantissa, _floats(1))), flags=_FUSE)


def _total(builder: Any, x: Any) -> Any:
    for distance in (4, 2, 1):
        x = builder.fadd(x, builder.shuffle_vector(x, x, ir.Constant(_INTEGERS, [i ^ distance for i in range(WIDTH)])))
    return builder.extract_element(x, ir.IntType(32)(0))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    index = [context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, signature.args[0], array, index)
    return builder.bitcast(pointer, _FLOATS.as_pointer())


@intrinsic
def splat(_: Any, x: Any) -> Any:
    """The number `x` in every lane."""
    return _LANES(x), _lowering(lambda builder, x: x)


@intrinsic
def ramp(_: Any) -> Any:
    """0, 1, ..., 7."""
    return _LANES(), _lowering(lambda builder: ir.Constant(_FLOATS, [float(i) for i in range(WIDTH)]))


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    return _LANES(a, b), _lowering(_larger)


@intrinsic
def smaller(_: Any, a: Any, b: Any) -> Any:
    return _LANES(a, b), _lowering(_smaller)


@intrinsic
def exp(_: Any, x: Any) -> Any:
    """For x between -87 and 88, to about four parts in a million."""
    return _LANES(x), _lowering(_exp)


@intrinsic
def log(_: Any, x: Any) -> Any:
    """For positive, normal x."""
    return _LANES(x), _lowering(_log)


@intrinsic
def total(_: Any, x: Any) -> Any:
    """The sum of the lanes."""
    return types.float32(x), _lowering(_total)


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """array[row, column : column + 8] of a C-ordered float32 array, unchecked."""
    return _LANES(array, row, column), lambda *call: call[1].load(_address(*call), align=4, typ=_FLOATS)


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, x: Any) -> Any:
    """array[row, column : column + 8] = x, unchecked."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = _as_lanes(context, builder, signature.args[3], values[3])
        builder.store(value, _address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return types.none(array, row, column, x), lower
