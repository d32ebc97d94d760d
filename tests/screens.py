"""Seeded, simulated scanner screens of many layouts, with the true scan window of each."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from gumbelscan.core.geometry import fill
from gumbelscan.simulate.loin import simulate_loin

SIZES = ((213, 309), (480, 640), (576, 720), (600, 800), (768, 1024), (720, 1280), (1080, 1920))
SHAPES = ("rectangle", "trapezoid", "convex", "sector", "clipped")
PANORAMAS = ("arch", "banana", "ribbon")
FLAWS = ("dark fat", "painted", "framed")
SURROUNDS = {"black": (0, 0, 0), "grey": (56, 56, 56), "purple": (90, 20, 70), "white": (255, 255, 255)}
CODINGS = ("lossless", "jpeg", "grabbed")
_WORDS = ("DOE, JANE", "ID 0048213", "12/03/2019", "3.5MHz", "MI 0.9", "Gn 62", "TIS 0.2", "FR 28Hz", "PEN 14", "D 12")


@dataclass(frozen=True)
class Screen:
    """`scan` is the true window, `echoes` its part that is not black, and `text` the letters around it."""

    image: np.ndarray
    scan: np.ndarray
    echoes: np.ndarray
    text: np.ndarray
    apex: tuple[float, float] | None
    shape: str
    surround: str
    coding: str


def simulate_screen(seed, tissue=None, *, size=None, shape=None, surround=None, coding=None, flaw=None):
    """A screen around the grey picture `tissue`, or around a simulated loin.

    The seed picks whatever is not given, but never one of the `PANORAMAS` or `FLAWS`.
    """
    rng = np.random.default_rng(seed)
    picks = (
        SIZES[rng.integers(len(SIZES))],
        str(rng.choice(SHAPES)),
        str(rng.choice(list(SURROUNDS), p=[0.55, 0.15, 0.15, 0.15])),
        str(rng.choice(CODINGS, p=[0.45, 0.4, 0.15])),
    )
    size, shape, surround, coding = (a or b for a, b in zip((size, shape, surround, coding), picks, strict=True))
    rows, columns = size
    area = np.rint(rng.uniform([0.1, 0.1, 0.78, 0.82], [0.24, 0.17, 0.88, 0.97]) * [columns, rows, columns, rows])
    across, down, scan, apex = (_sweep if shape in PANORAMAS else _geometry)(rng, size, shape, area)
    picture = _degrade(rng, _loin(seed % 8) if tissue is None else tissue)
    if flaw == "dark fat":
        picture = darken_fat(rng, picture)
    picture = cv2.remap(picture, across * (picture.shape[1] - 1), down * (picture.shape[0] - 1), cv2.INTER_LINEAR)

    canvas = np.full((*size, 3), SURROUNDS[surround], np.uint8)
    _draw_panels(rng, canvas, area.astype(int), surround)
    canvas[scan] = picture[scan, None]
    if flaw == "painted":
        _paint_over(rng, canvas, scan)
    text = _draw_graphics(rng, canvas, scan)
    if flaw == "framed":
        margins = rng.integers(rows // 40, rows // 6, (2, 2))
        canvas = np.pad(canvas, [*margins, (0, 0)], constant_values=0 if surround == "white" else 255)
        scan, picture, text = (np.pad(each, margins) for each in (scan, picture, text))
        apex = apex and (apex[0] + margins[1, 0], apex[1] + margins[0, 0])
    return Screen(_encode(rng, canvas, coding), scan, scan & (picture > 16), text, apex, shape, surround, coding)


class Score(NamedTuple):
    overlap: float
    echoes_kept: float
    text_px: int
    ray_error_degrees: float


def score_window(screen, window):
    """Intersection over union, the share of echoes and the pixels of text inside, and the mean error of the rays."""
    inside, count = fill(window.outline, screen.image.shape), np.count_nonzero
    y, x = np.multiply(np.nonzero(screen.scan[::8, ::8]), 8)
    true, found = (np.arctan2(x - apex[0], y - apex[1]) if apex else 0 for apex in (screen.apex, window.apex))
    return Score(
        count(inside & screen.scan) / count(inside | screen.scan),
        count(inside & screen.echoes) / count(screen.echoes),
        count(inside & screen.text),
        float(np.degrees(np.mean(np.abs(true - found)))),
    )


def simulate_bare_scan(seed, tissue=None):
    """A scan without a surround, whose depths, sides and cysts may be as black as one."""
    rng = np.random.default_rng(seed)
    picture = _degrade(rng, simulate_loin(seed % 8, difficulty=0).image if tissue is None else tissue)
    return _encode(rng, np.dstack([picture] * 3), rng.choice(CODINGS))


def darken_fat(rng, tissue):
    """Put a thin, bright skin line at the top, and under it a black band whose floor may slope and wave."""
    rows, columns = tissue.shape
    y, x = np.mgrid[0 : 1 : rows * 1j, -0.5 : 0.5 : columns * 1j]
    slope, wave = rng.uniform(-1, 1, 2) * [0.08, 0.015] * rng.integers(2)
    floor = rng.uniform(0.06, 0.22) + slope * x + wave * np.sin(9 * x)
    grain = cv2.resize(rng.uniform(0.6, 1.2, (rows // 2, columns // 8)), (columns, rows))
    skin = rng.uniform(90, 210) * grain * (y < rng.uniform(0.005, 0.03))
    return np.maximum(tissue * np.where(y > floor, 1, rng.choice([0, 0, 0.02])), skin).astype(np.uint8)


@cache
def _loin(seed):
    """A loin without its stand-off pad, so that there are echoes from the probe down."""
    phantom = simulate_loin(seed, difficulty=0)
    return phantom.image[int(np.median(phantom.contours[0].xy[:, 1])) :]


def _geometry(rng, size, shape, area):
    """Each pixel's place across and down the scan (0 to 1 inside), the mask of the scan, and the apex."""
    left, top, right, bottom = area.tolist()
    y, x = np.indices(size, np.float32)
    if shape == "rectangle":
        inset = (right - left) * rng.uniform(0, 0.25)
        across, down, apex = (x - left - inset) / (right - left - 2 * inset), (y - top) / (bottom - top), None
    else:
        degrees = {"trapezoid": (8, 20), "sector": (30, 45)}.get(shape, (22, 38))
        half = float(np.radians(rng.uniform(*degrees)))
        near = {"trapezoid": 0.7, "sector": 0.01}.get(shape, rng.uniform(0.2, 0.4))
        far = min((bottom - top) / (1 - near * np.cos(half)), (right - left) / 2 / np.tan(half))
        far = float(far * (rng.uniform(1.25, 1.6) if shape == "clipped" else 1))
        apex = ((left + right) / 2, float(top - near * far * (1 if shape == "trapezoid" else np.cos(half))))
        radius = np.hypot(x - apex[0], y - apex[1])
        depth = y - apex[1] if shape == "trapezoid" else radius
        across, down = (np.arctan2(x - apex[0], y - apex[1]) / half + 1) / 2, (depth / far - near) / (1 - near)
    scan = (across >= 0) & (across <= 1) & (down >= 0) & (down <= 1) & (x >= left) & (x <= right)
    if shape != "clipped" or rng.random() < 0.5:
        scan &= y <= bottom
    return across.astype(np.float32), down.astype(np.float32), scan, apex


def _sweep(rng, size, shape, area):
    """As `_geometry`, for a probe that slides along the skin and turns with it. Lengths are shares of its path."""
    along = np.linspace(0, 1, 200)
    turn = {"arch": rng.uniform(0.6, 2.6), "banana": -rng.uniform(0.4, 1.2), "ribbon": rng.uniform(-0.3, 0.3)}[shape]
    wobble = rng.uniform(0.15, 0.35) if shape == "ribbon" else rng.uniform(0, 0.15)
    bend = turn * (along - 0.5) + wobble * np.sin(rng.uniform(4, 9) * along + rng.uniform(0, 7))
    heading = np.exp(1j * (rng.uniform(-0.25, 0.25) + bend))
    depth = min(rng.uniform(0.15, 0.42), 0.8 / (np.gradient(bend, along).max(initial=0) + 1))
    ragged = 1 - rng.choice([0, 0.08]) * np.repeat(rng.random(20), 10)
    skin = np.cumsum(heading) / len(along)
    rims = np.stack([skin, skin + 1j * heading * depth * ragged], axis=1)
    corner = complex(rims.real.min(), rims.imag.min())
    scale = min((area[2] - area[0]) / np.ptp(rims.real), (area[3] - area[1]) / np.ptp(rims.imag))
    rims = (rims - corner) * scale + complex(*area[:2])

    frames = np.zeros(size, np.uint8)
    corners = np.rint(np.dstack([rims.real, rims.imag])).astype(np.int32)
    for k in range(1, len(along)):
        cv2.fillConvexPoly(frames, np.vstack([corners[k - 1], corners[k, ::-1]]), k)
    y, x = np.indices(size)
    offset = (x + 1j * y - rims[frames, 0]) / heading[frames] / scale
    across, down = np.clip([along[frames] + offset.real, offset.imag / depth], 0, 1).astype(np.float32)
    return across, down, frames > 0, None


def _paint_over(rng, canvas, scan):
    """Brush strokes, as hide a name, in not quite the colour of what is under them. They may touch the scan."""
    rows, columns = scan.shape
    paint = np.zeros(scan.shape, np.uint8)
    for _ in range(rng.integers(3, 9)):
        start = rng.uniform(0, [columns, rows])
        end = start + rng.uniform(-0.4, 0.4) * np.array([columns, rows]) * rng.permutation([1, 0.05])
        cv2.line(paint, start.astype(int), end.astype(int), 1, int(rows * rng.uniform(0.04, 0.12)))
    painted = (paint > 0) & ~scan
    canvas[painted] = np.abs(canvas[painted].astype(int) - rng.choice([1, 1, 2, 4, 10]))


def _degrade(rng, tissue):
    """Black out what a scan may lack: its depths, a cyst, a shadow, a side without contact, its faintest echoes."""
    rows, columns = tissue.shape
    y, x = np.mgrid[0 : 1 : rows * 1j, 0 : 1 : columns * 1j]
    gain = np.full(tissue.shape, rng.uniform(0.8, 1.3))
    losses = (
        (rng.uniform(0.7, 0.95) - y) / 0.3,
        (np.hypot(x - rng.uniform(0.2, 0.8), y - rng.uniform(0.35, 0.6)) - rng.uniform(0.1, 0.22)) / 0.03,
        np.maximum(np.abs(x - rng.uniform(0.15, 0.85)) - 0.06, rng.uniform(0.1, 0.4) - y) / 0.04,
        np.maximum(np.abs(x - rng.integers(2)) - 0.06, rng.uniform(0.15, 0.4) - y) / 0.1,
    )
    for loss in losses:
        if rng.random() < 0.25:
            gain *= np.clip(loss, 0, 1)
    return np.clip(tissue * gain - rng.choice([0, 0, 4, 12]), rng.choice([0, 0, 2]), 255).astype(np.uint8)


def _draw_panels(rng, canvas, area, surround):
    rows = len(canvas)
    left, top, right, bottom = area
    if surround != "black" and rng.random() < 0.3:
        pad = rows // 40
        canvas[top - pad : bottom + pad, left - 2 * pad : right + 2 * pad] = 0
    if rng.random() < 0.5:
        height = top if rng.random() < 0.3 else int(top * 0.7)
        shade = rng.integers(30, 120) + np.linspace(0, rng.choice([0, 0, 40]), height)
        canvas[:height] = shade[:, None, None]
    if rng.random() < 0.3:
        canvas[:, : int(left * rng.uniform(0.5, 0.9))] = rng.integers(15, 200)
    if rng.random() < 0.3:
        canvas[(bottom + rows) // 2 :] = rng.integers(30, 120)


def _draw_graphics(rng, canvas, scan):
    """Draw a ruler, a grey bar, a logo and text wherever they leave the scan clear, and return the text's mask."""
    rows, columns = scan.shape
    x, y, width, height = cv2.boundingRect(scan.astype(np.uint8))
    letter = max(int(rows * rng.uniform(0.016, 0.028)), 6)
    gap = max(int(letter * rng.uniform(0.3, 1)), 3)
    taken = cv2.dilate(scan.astype(np.uint8), np.ones((2 * gap + 1, 2 * gap + 1), np.uint8))
    brightness = rng.integers(150, 256)
    text = np.zeros(scan.shape, bool)

    def place(left, top, cover, shade=None):
        spot = np.s_[top : top + cover.shape[0], left : left + cover.shape[1]]
        if min(left, top) < 0 or taken[spot].shape != cover.shape or taken[spot].any():
            return None
        ink = (0 if canvas[spot].mean() > 140 else brightness) if shade is None else shade
        canvas[spot] = canvas[spot] + (np.int16(ink) - canvas[spot]) * (cover / 255)[..., None]
        taken[spot] = 1
        return spot

    ruler = np.zeros((height, letter // 2), np.uint8)
    ruler[:: height // 12], ruler[:, -1] = 255, rng.choice([0, 255])
    place(x + width + gap, y, ruler)
    bar = np.full((height // 3, int(letter * rng.uniform(0.8, 2))), 255)
    bar_left = x - gap - bar.shape[1] if rng.random() < 0.5 else x + width + gap + 2 * letter
    place(bar_left, y + height // 3, bar, np.linspace(255, 0, len(bar))[:, None, None])
    logo = cv2.circle(np.zeros((3 * letter, 3 * letter), np.uint8), (3 * letter // 2,) * 2, letter, 255, -1)
    place(columns - 3 * letter, 0, logo)

    font, weight = rng.choice([cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX]), max(letter // 9, 1)
    scale = cv2.getFontScaleFromHeight(font, letter, weight)
    line = int(letter * rng.uniform(1.4, 1.9))
    # Blocks of text: where they start (or end, if aligned to the right), and their number of lines.
    blocks = [(columns * k // 4 + 4, 3, False, 2) for k in range(4)]
    blocks += [(4, y, False, 9), (columns - 4, y, True, 6), (x, y, False, 5), (x + width, y, True, 5)]
    blocks += [(x + width * k // 3, y + height + gap, False, 1) for k in range(3)]
    blocks += [(x, y + height - 2 * line, False, 2), (x + width, y + height - 2 * line, True, 2)]
    for start, top, to_right, lines in blocks:
        for k in range(lines if rng.random() < 0.75 else 0):
            word = str(rng.choice(_WORDS))
            cover = np.zeros((letter + 2, cv2.getTextSize(word, font, scale, weight)[0][0]), np.uint8)
            cv2.putText(cover, word, (0, letter), font, scale, 255, weight, cv2.LINE_AA)
            if spot := place(start - to_right * cover.shape[1], top + k * line, cover):
                text[spot] = cover > 127
    return text


def _encode(rng, canvas, coding):
    """The brightest channel of the screen as saved; a frame grabber lifts black, blurs and adds noise."""
    if coding == "jpeg":
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))]
        canvas = cv2.imdecode(cv2.imencode(".jpg", canvas, quality)[1], cv2.IMREAD_COLOR)
    image = np.maximum(np.maximum(canvas[..., 0], canvas[..., 1]), canvas[..., 2])
    if coding == "grabbed":
        noise = rng.standard_normal(image.shape, np.float32) * rng.uniform(0.5, 2)
        image = np.rint(16 + 0.86 * cv2.GaussianBlur(image, (3, 1), 0.6) + noise).astype(np.uint8)
    return image
