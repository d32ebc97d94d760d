"""The peer of `gumbelscan run`: what a user would write with scikit-image. Usage: INPUT OUT"""

import sys
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from joblib import Parallel, delayed
from skimage.feature import canny


def process(path, out):
    image = iio.imread(path, plugin="pillow", mode="L")
    edges = canny(image, sigma=3)
    np.savetxt(out / f"{path.stem}.csv", np.argwhere(edges)[:, ::-1], "%d", ",")
    iio.imwrite(out / f"{path.stem}.png", np.where(edges, 255, image), plugin="pillow", compress_level=1)


if __name__ == "__main__":
    source, out = map(Path, sys.argv[1:])
    out.mkdir()
    paths = sorted(source.iterdir())
    Parallel(-1 if len(paths) > 1 else 1)(delayed(process)(path, out) for path in paths)
