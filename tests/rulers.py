"""Seeded, simulated scanner screens with a depth ruler of known pitch, among things that look like one."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from tests.screens import _WORDS, CODINGS, SHAPES, SIZES, SURROUNDS, _degrade, _draw_panels, _encode, _geometry, _loin

PLACES = ("far", "near", "touching", "inside")
INKS = ("bright", "dim", "faint minors")
_LISTS = (_WORDS, [f"- {word}" for word in _WORDS], [f"{k / 7:.1f}" for k in range(40)], ["TI: 0.4"], ["1", "2", "4"])


@dataclass(frozen=True)
class RuledScreen:
    """`pitch_px` is None where there is nothing to read. `traits` name the groups that a benchmark counts it in."""

    image: np.ndarray
    pitch_px: float | None
    length_px: float
    traits: tuple[str, ...]


@dataclass(frozen=True)
class Style:
    """A ruler whose marks start at column `x` and point left (`way` is -1) or right. Sizes are (width, height)."""

    x: int
    top: float
    pitch: float
    count: int
    way: int = 1
    shape: str = "dash"
    minor: tuple[int, int] = (4, 1)
    major: tuple[int, int] = (8, 1)
    major_every: int = 5
    ink: int = 220
    minor_ink: int | None = None
    spine: bool = False
    letter: int = 0
    missing: tuple[int, ...] = ()

    def row(self, k):
        return int(np.floor(self.top + k * self.pitch + 0.5))


def draw_ruler(canvas, style):
    """Marks lie on whole pixels, as scanners draw them. With a `letter` height, the major marks have numerals."""
    for k in sorted(set(range(style.count)) - set(style.missing)):
        is_major = k % style.major_every == 0
        width, height = style.major if is_major else style.minor
        ink = style.ink if is_major or style.minor_ink is None else style.minor_ink
        down, across = np.abs(np.indices((height, width)) - np.reshape([height - 1, width - 1], (2, 1, 1)) / 2)
        reach = {"dash": 0 * down, "dot": np.hypot(down, across), "diamond": down + across}[style.shape]
        y, x = np.nonzero(reach <= width / 2)
        x = style.x + style.way * x if style.shape == "dash" else style.x + x - width // 2
        canvas[y + style.row(k) - height // 2, x] = ink
        if is_major and style.letter:
            start = style.x + style.way * (style.major[0] + style.letter // 3)
            draw_text(canvas, str(k), start, style.row(k) - style.letter // 2, style.letter, style.ink, style.way)
    if style.spine:
        canvas[style.row(0) : style.row(style.count - 1) + 1, style.x] = style.ink


def draw_text(canvas, word, x, top, letter, ink, way=1):
    """Text that starts at `x`, or ends there if `way` is -1."""
    weight = max(letter // 9, 1)
    scale = cv2.getFontScaleFromHeight(cv2.FONT_HERSHEY_SIMPLEX, letter, weight)
    left = x - (way < 0) * cv2.getTextSize(word, cv2.FONT_HERSHEY_SIMPLEX, scale, weight)[0][0]
    cv2.putText(canvas, word, (left, top + letter), cv2.FONT_HERSHEY_SIMPLEX, scale, (ink,) * 3, weight, cv2.LINE_AA)


def simulate_ruled_screen(seed, tissue=None, *, rulers="one", size=None):
    """`rulers` is "one" (perhaps on both sides), "none", or "rival" for two that disagree."""
    rng = np.random.default_rng(seed)
    picked = SIZES[rng.integers(len(SIZES))]
    rows, columns = size or picked
    surround = str(rng.choice(list(SURROUNDS), p=[0.55, 0.15, 0.15, 0.15]))
    place = str(rng.choice(PLACES, p=[0.35, 0.4, 0.15, 0.1]))
    # Marks over tissue are drawn in white, or nobody could read them.
    place = "near" if place == "inside" and surround == "white" else place
    tone = "bright" if place == "inside" else str(rng.choice(INKS, p=[0.6, 0.2, 0.2]))
    canvas, box = _draw_scan(rng, (rows, columns), surround, _loin(seed % 8) if tissue is None else tissue)
    letter = max(int(rows * rng.uniform(0.014, 0.026)), 6)
    style = _pick_style(rng, canvas, box, place, tone, letter)
    styles = [] if rulers == "none" else [style]
    if rulers == "rival" or (styles and rng.random() < 0.15):
        pitch = style.pitch * (rng.choice([0.5, 0.8, 0.97]) if rulers == "rival" else 1)
        x = box[0] - 3 * letter if style.x > columns / 2 else box[2] + 3 * letter
        count = int((style.count - 1) * style.pitch / pitch + 1.001)
        styles.append(replace(style, x=x, way=-style.way, pitch=pitch, count=count))

    lanes = [(each.x - 3 * letter, each.x + 3 * letter) for each in styles]
    _draw_lookalikes(rng, canvas, box, lanes, letter, 20 if surround == "white" else int(rng.integers(150, 256)))
    for each in styles:
        _clear_lane(canvas, each, box, place, surround)
        draw_ruler(canvas, each)
    _draw_focus(rng, canvas, style, letter)
    if rng.random() < 0.25:
        canvas[box[3] + 1 : box[3] + 2 + letter // 2, np.arange(box[0], box[2], style.pitch).astype(int)] = style.ink

    zoom = rng.uniform(0.6, 1.5) if size is None and rows > SIZES[0][0] and rng.random() < 0.35 else 1
    if zoom != 1:
        method = cv2.INTER_AREA if zoom < 1 else int(rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC]))
        canvas = cv2.resize(canvas, (round(columns * zoom), round(rows * zoom)), interpolation=method)
    coding = str(rng.choice(CODINGS, p=[0.45, 0.4, 0.15]))
    traits = (place, tone, surround, coding, f"{columns} × {rows}")
    traits += ("rescaled",) * (zoom != 1) + ("4 or 5 marks",) * (style.count <= 5)
    pitch = style.pitch * len(canvas) / rows
    image = _encode(rng, canvas, coding)
    return RuledScreen(image, pitch if rulers == "one" else None, pitch * (style.count - 1), traits)


def _draw_scan(rng, size, surround, tissue):
    """A screen with only its scan and panels, and the scan's left, top, right and bottom."""
    rows, columns = size
    area = np.rint(rng.uniform([0.16, 0.08, 0.74, 0.8], [0.26, 0.16, 0.84, 0.94]) * [columns, rows, columns, rows])
    across, down, scan, _ = _geometry(rng, size, str(rng.choice([*SHAPES, "rectangle", "rectangle"])), area)
    picture = _degrade(rng, tissue)
    if rng.random() < 0.25:
        # Reverberations, across the whole scan or in a narrow tail.
        depth, width = np.arange(len(picture))[:, None], picture.shape[1]
        stripes = 220 * np.exp(-depth / rng.uniform(100, 600)) * np.cos(depth * np.pi / rng.uniform(12, 60)) ** 20
        tail = np.exp(-(((np.arange(width) / width - rng.random()) / rng.choice([0.02, 0.1, 9])) ** 2))
        picture = np.maximum(picture * (1 - tail * rng.random()), stripes * tail).astype(np.uint8)
    picture = cv2.remap(picture, across * (picture.shape[1] - 1), down * (picture.shape[0] - 1), cv2.INTER_LINEAR)
    canvas = np.full((*size, 3), SURROUNDS[surround], np.uint8)
    if surround != "white":
        _draw_panels(rng, canvas, area.astype(int), surround)
    canvas[scan] = picture[scan, None]
    x, y, width, height = cv2.boundingRect(scan.astype(np.uint8))
    return canvas, (x, y, x + width, min(y + height, int(area[3])))


def _pick_style(rng, canvas, box, place, tone, letter):
    rows, columns = canvas.shape[:2]
    left, top, right, bottom = box
    unit = max(rows / 600, 0.6)
    shape = str(rng.choice(["dash", "dot", "diamond"], p=[0.6, 0.25, 0.15]))
    if shape == "dash":
        minor = (round(rng.uniform(3, 7) * unit), max(round(rng.uniform(0.6, 2.6) * unit), 1))
        major = (round(minor[0] * rng.uniform(1, 2.4)), minor[1] + int(rng.random() < 0.3))
    else:
        width = max(round(rng.uniform(1.2, 4) * unit), 1)
        minor, major = (width, width), (width + 2 * round(rng.uniform(0, 2) * unit),) * 2
    outwards = int(rng.choice([-1, 1]))
    edge, room = (right, columns - right) if outwards > 0 else (left - 1, left)
    gap = {
        "far": room - major[0] - 1 - rng.integers(letter),
        "near": major[0] + rng.integers(2, 2 * letter),
        "touching": 0 if shape == "dash" else major[0] // 2,
        "inside": -major[0] - rng.integers(letter),
    }[place]
    x = int(edge + outwards * gap)
    count = int(rng.choice([rng.integers(4, 6), rng.integers(6, 25), rng.integers(25, 61)], p=[0.2, 0.65, 0.15]))
    count = min(count, (bottom - top) // (3 * major[1] + 2))
    pitch = (bottom - top) / (count - rng.uniform(0.1, 1))
    every = int(rng.choice([1, 2, 5]))

    ground = int(canvas[rows // 2, x].max()) if place in ("far", "near") else int(canvas[rows // 2, edge].max())
    sign = -1 if ground > 150 and place != "inside" else 1
    strong = int(rng.integers(230, 256) if place == "inside" else rng.integers(170, 256)) if sign > 0 else 20
    weak = ground + sign * int(rng.integers(25, 60))
    return Style(
        *(x, top + rng.random(), pitch, count, outwards if place == "touching" else int(rng.choice([-1, 1]))),
        *(shape, minor, major, every, weak if tone == "dim" else max(strong, ground + 70) if sign > 0 else strong),
        minor_ink=weak if tone == "faint minors" else None,
        spine=rng.random() < (0.35 if shape == "dash" else 0.15 * (minor[0] > 2)),
        letter=letter * int(every * pitch > 3 * letter and rng.random() < 0.5),
        missing=tuple(np.flatnonzero(rng.random(count) < rng.choice([0, 0, 0.12]) * (count > 5)).tolist()),
    )


def _clear_lane(canvas, style, box, place, surround):
    """A second ruler is drawn in the ink of the first, so it may need the plain surround under it."""
    lane = canvas[box[1] : box[3], max(style.x - style.major[0], 0) : style.x + style.major[0]]
    if place != "inside" and not box[0] - 1 <= style.x <= box[2] and abs(int(lane[-1, 0].max()) - style.ink) < 25:
        lane[:] = SURROUNDS[surround]


def _draw_focus(rng, canvas, style, letter):
    """Up to four evenly spaced arrowheads, on the ruler or beside it."""
    x = style.x + int(rng.choice([-1, 0, 1]) * (style.major[0] + letter // 2))
    span = style.pitch * (style.count - 1)
    first, step, half = rng.uniform(0.1, 0.4), rng.uniform(0.06, 0.18), max(round(letter * rng.uniform(0.3, 0.6)), 2)
    for k in range(rng.choice([0, 1, 1, 2, 4])):
        y = round(style.top + span * (first + k * step))
        corners = np.array([[-half, -half], [-half, half], [half, 0]]) * [style.way, 1] + [x, y]
        cv2.fillConvexPoly(canvas, corners.astype(np.int32), (style.ink,) * 3)


def _draw_lookalikes(rng, canvas, box, lanes, letter, ink):
    """Lines of text, a grey bar and a TGC curve in columns that are still free, a banner, and callipers."""
    rows, columns = canvas.shape[:2]
    left, top, right, bottom = box
    taken = np.zeros(columns, bool)
    for start, stop in [*lanes, (left + letter, right - letter)]:
        taken[max(start, 0) : stop] = True
    for draw, width in ((_draw_bar, 2), (_draw_gain_curve, 3), (_draw_list, 7), (_draw_list, 4)):
        free = np.flatnonzero(np.convolve(taken, np.ones(width * letter), "valid") == 0)
        if len(free) and rng.random() < 0.7:
            x = int(rng.choice(free))
            taken[x : x + width * letter] = True
            part = canvas[top:bottom, x : x + width * letter].copy()
            draw(rng, part, letter, ink)
            canvas[top:bottom, x : x + width * letter] = part
    for x in range(4, columns, columns // 4):
        for y in (2, rows - letter - 3):
            draw_text(canvas, str(rng.choice(_WORDS)), x + int(rng.integers(2 * letter)), y, letter, ink)
    if rng.random() < 0.2:
        x, step = round(left + (right - left) * rng.uniform(0.25, 0.75)), int(rng.integers(5, 16))
        start, stop = (round(top + (bottom - top) * share) for share in rng.uniform([0.1, 0.5], [0.3, 0.9]))
        slant = rng.choice([0, rng.uniform(-0.2, 0.2)])
        for y in range(start, stop, step):
            at = x + round(slant * (y - start))
            canvas[y : y + 2, at : at + 2] = 255
        for y in (start, stop):
            cv2.drawMarker(canvas, (x + round(slant * (y - start)), y), (255,) * 3, cv2.MARKER_CROSS, letter)


def _draw_bar(rng, part, letter, ink):
    """A grey bar, smooth or in steps, with or without lines between them."""
    steps, step = int(rng.choice([8, 16])), int(len(part) * rng.uniform(0.3, 0.9))
    step //= steps
    levels = np.linspace(255, 0, steps * step) if rng.random() < 0.3 else np.linspace(255, 0, steps).repeat(step)
    bar = part[: len(levels), 2 : 2 + int(letter * rng.uniform(0.6, 1.6))]
    bar[:] = levels[:, None, None]
    if rng.random() < 0.3:
        bar[::step] = rng.choice([0, ink])


def _draw_gain_curve(rng, part, letter, ink):
    """A line through eight evenly spaced knobs, which may be drawn; or a dashed line."""
    knobs = np.column_stack([np.sort(rng.uniform(3, part.shape[1] - 3, 8)), np.linspace(3, len(part) - 4, 8)])
    knobs = np.rint(knobs).astype(np.int32)
    if rng.random() < 0.3:
        y = np.arange(len(part))
        y = y[y % (letter // 2 + 3) < letter // 2]
        part[y, knobs[0, 0] + y * rng.integers(2) * (knobs[-1, 0] - knobs[0, 0]) // len(part)] = ink
        return
    cv2.polylines(part, [knobs], False, (ink,) * 3, 1, int(rng.choice([cv2.LINE_8, cv2.LINE_AA])))
    for knob in knobs[: rng.choice([0, 8])].tolist():
        cv2.circle(part, knob, max(letter // 6, 1), (ink,) * 3, -1)


def _draw_list(rng, part, letter, ink):
    """Evenly spaced lines, whose dashes, points or colons may form a column."""
    words, way = _LISTS[rng.integers(len(_LISTS))], int(rng.choice([-1, 1]))
    line = int(letter * rng.choice([rng.uniform(1.3, 2), rng.uniform(2, 5)], p=[0.75, 0.25]))
    for top in range(0, int((len(part) - letter) * rng.uniform(0.3, 1)), line):
        draw_text(part, str(rng.choice(words)), 1 if way > 0 else part.shape[1] - 1, top, letter, ink, way)


def ruled_scan(scan, pitch_px):
    """A plain screen with `scan` at (60, 40), and to its right a ruler unless the pitch is None."""
    rows, columns = scan.shape
    screen = np.pad(np.maximum(scan, 20), [(40, 30), (60, 60)])
    if pitch_px:
        draw_ruler(screen, Style(x=columns + 80, top=40, pitch=pitch_px, count=(rows - 1) // pitch_px + 1))
    return screen
