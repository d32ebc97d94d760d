"""Small simulated scans with one bright layer, and a dark region below it."""

import numpy as np
from PIL import Image

Y, X = np.indices((200, 240))
TURN = np.linspace(0, 2 * np.pi, 60, endpoint=False)


def fascia(number):
    x = np.arange(4.0, 236, 4)
    return np.column_stack([x, 40 + 4 * number + 6 * np.sin(x / 60)])


def cyst(number):
    return np.column_stack([110 + 5 * number + 50 * np.cos(TURN), 130 + 30 * np.sin(TURN)])


def layered_scan(number):
    band = np.exp(-0.5 * ((Y - np.interp(X, *fascia(number).T)) / 2.5) ** 2)
    inside = np.hypot((X - 110 - 5 * number) / 50, (Y - 130) / 30) < 1
    grey = (np.where(inside, 20, 70) + 170 * band) * np.random.default_rng(number).gamma(12, 1 / 12, X.shape)
    return Image.fromarray(grey.clip(0, 255).astype(np.uint8))


def write_layered_scans(folder, count):
    """They are named by their numbers: s0.png onwards."""
    folder.mkdir()
    for number in range(count):
        layered_scan(number).save(folder / f"s{number}.png")
    return folder
