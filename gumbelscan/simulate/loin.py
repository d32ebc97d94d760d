"""Simulated transverse scans of a pork loin, with the contours that they were made from."""

from dataclasses import dataclass

import cv2
import numpy as np

from gumbelscan.core.geometry import Contour, Grey, fill
from gumbelscan.simulate.acoustics import GRID_MM, Field, FieldOfView, Medium, Reflector, scan, undulation
from gumbelscan.simulate.anatomy import Anatomy, grow

DEFAULT_SIZE = (400, 424)
"""Rows and columns."""

_SKIN_MM = 2.0


@dataclass(frozen=True, eq=False)
class Phantom:
    """The contours are the open layers `skin`, `fat1` and `fat2`, and the closed region `loin`."""

    image: Grey
    contours: tuple[Contour, ...]
    spacing_mm: float


def simulate_loin(seed: int, size: tuple[int, int] = DEFAULT_SIZE) -> Phantom:
    """One animal, scanned once. A seed gives the same animal at every `size`, which is (rows, columns)."""
    view = FieldOfView(*size)
    animal_rng, tissue_rng, scanner_rng = np.random.default_rng(seed).spawn(3)
    anatomy = grow(animal_rng)
    image = scan(_medium(anatomy, view, tissue_rng), view, scanner_rng)
    contours = []
    for layer in (anatomy.skin, anatomy.fat1, anatomy.fat2):
        x = np.linspace(0, view.columns - 1, 128)
        y = np.interp(x, *view.to_pixels(layer.xy).T)
        contours.append(Contour(layer.name, np.column_stack([x, y]), closed=False))
    contours.append(Contour("loin", view.to_pixels(anatomy.loin.xy), closed=True))
    return Phantom(image, tuple(contours), view.spacing_mm)


def _medium(anatomy: Anatomy, view: FieldOfView, rng: np.random.Generator) -> Medium:
    x, y = view.grid_mm()

    def below(layer: Contour) -> Field:
        return y - np.interp(x, layer.xy[:, 0], layer.xy[:, 1], left=np.inf, right=np.inf).astype(np.float32)

    marbling = rng.beta(2, 3)
    skin, rib, lung = below(anatomy.skin), below(anatomy.rib), below(anatomy.pleura)
    in_loin = fill(view.to_pixels(anatomy.loin.xy, view.grid_shape), view.grid_shape)
    grain = _texture(view, rng, 4.5, 0.7)
    flecks = np.maximum(_texture(view, rng, 1.8, 0.5, slant=rng.uniform(-0.5, 0.1)) - 1.5 + 0.6 * marbling, 0)
    clouds = _texture(view, rng, 5, 3, slant=rng.uniform(-0.6, 0.6))
    # Strands of connective tissue gather on both sides of the loin's sheath, and blur its edge.
    sheath = 1 - np.abs(2 * cv2.GaussianBlur(in_loin.astype(np.float32), (0, 0), 1.3 / GRID_MM) - 1)
    # From the probe down, each over the last: where, scattering in dB, loss in dB per mm.
    tissues = [
        (y > 0, -47 + 24 * np.exp(-y / 1.2), -0.05),
        (skin > 0, rng.uniform(-17, -14), 0.3),
        (skin > _SKIN_MM, rng.uniform(-24, -20) + 2.4 * grain, 0.08),
        (below(anatomy.fat1) > 0, rng.uniform(-28, -24) + 2.4 * grain, 0.08),
        (below(anatomy.fat2) > 0, rng.uniform(-29, -25) + 2.4 * grain, 0.08),
        (below(anatomy.deep_fascia) > 0, rng.uniform(-30, -26) + 2.4 * grain + 2.4 * clouds + 6 * flecks, 0.05),
        (in_loin, -37 + 6 * marbling + grain + 1.3 * clouds + 7 * flecks, rng.uniform(-0.04, 0) + 0.04 * marbling),
        (lung > 0, -20 + 2.5 * grain + 2 * clouds, 0.7),
        ((rib > 0) & (rib < 7), -11, 3.2),
    ]
    scatter_db, loss_db_per_mm = np.zeros((2, *view.grid_shape), np.float32)
    for where, scattering, loss in tissues:
        np.copyto(scatter_db, scattering, where=where)
        np.copyto(loss_db_per_mm, loss, where=where)
    scatter_db += 6 * sheath
    # Sound that grazes the loin's sides is bent away, which leaves a shadow under each.
    loss_db_per_mm += rng.uniform(0.2, 0.6) * np.abs(np.gradient(in_loin.astype(np.float32), axis=1))

    levels_db = [
        (anatomy.skin, rng.uniform(-1, 2)),
        (anatomy.fat1, rng.uniform(-7, -2)),
        (anatomy.fat2, rng.uniform(-7, -2)),
        (anatomy.loin, rng.uniform(-3, 1)),
        (anatomy.rib, rng.uniform(1, 4)),
        (anatomy.pleura, rng.uniform(-12, -6)),
    ]
    reflectors = tuple(Reflector(*pair) for pair in levels_db)
    return Medium(scatter_db, loss_db_per_mm, reflectors, _contact_db(x, rng))


def _texture(
    view: FieldOfView, rng: np.random.Generator, length_mm: float, thickness_mm: float, slant: float = 0
) -> Field:
    """Streaks with a standard deviation of 1, which go `slant` down for each step across."""
    rows, columns = view.grid_shape
    # The noise is drawn on a coarser grid, a cell to each length and thickness, and stretched over the view.
    across, down = GRID_MM / length_mm, GRID_MM / thickness_mm
    drop = abs(slant) * columns
    noise = rng.standard_normal((int((rows + 2 * drop) * down) + 8, int(columns * across) + 8), np.float32)
    to_noise = np.array([[across, 0, 4], [-slant * down, down, 4 + drop * down]])
    streaks = cv2.warpAffine(
        cv2.GaussianBlur(noise, (7, 7), 1), to_noise, (columns, rows), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    )
    return np.asarray(streaks / streaks.std(), np.float32)


def _contact_db(x_mm: Field, rng: np.random.Generator) -> Field:
    """Hair and too little oil dim some columns, most often at the ends of the probe."""
    ends = np.where(x_mm < 0, *rng.uniform(0, 12, 2)) * (x_mm / x_mm[-1]) ** 8
    patch = rng.uniform(0, 7) * np.exp(-(((x_mm - rng.uniform(-60, 60)) / rng.uniform(2, 6)) ** 2))
    return (0.7 * undulation(rng, x_mm, 14) - ends - patch).astype(np.float32)
