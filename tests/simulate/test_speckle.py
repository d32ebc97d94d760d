import numpy as np

from gumbelscan.simulate.speckle import simulate_speckle


def test_speckle_is_grainy_but_even():
    image = simulate_speckle(0, (400, 400), loss_db_per_mm=0).astype(float)
    assert image.std() > 15
    assert np.ptp(image.reshape(4, 100, 4, 100).mean(axis=(1, 3))) < 0.15 * image.mean()


def test_grains_are_wider_than_deep():
    image = simulate_speckle(1, (400, 400)).astype(float)
    assert np.abs(np.diff(image, axis=1)).mean() < 0.7 * np.abs(np.diff(image, axis=0)).mean()


def test_loss_darkens_the_depths():
    image = simulate_speckle(2, (200, 300), loss_db_per_mm=0.2)
    assert image[-20:].mean() < 0.4 * image[:20].mean()
