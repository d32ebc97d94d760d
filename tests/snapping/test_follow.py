import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gumbelscan.core.geometry import fill
from gumbelscan.core.points import Points
from gumbelscan.metrics.pixels import nearest
from gumbelscan.snapping.anchors import Anchor, arrange
from gumbelscan.snapping.curves import curves_of
from gumbelscan.snapping.follow import Click, follow

Y, X = np.indices((300, 400))
BLANK = np.full(X.shape, 80, np.uint8)
TURN = np.linspace(0, 2 * np.pi, 720, endpoint=False)


def wave(x):
    return 150 + 10 * np.sin(x / 45)


def speckled(grey):
    return (grey * np.random.default_rng(0).rayleigh(0.8, X.shape)).clip(0, 255).astype(np.uint8)


BAND = speckled(40 + 160 * np.exp(-0.5 * ((Y - wave(X)) / 3) ** 2))
STEP = speckled(np.where(wave(X) > Y, 140, 40))
CURVE = np.column_stack([np.arange(20.0, 381, 2), wave(np.arange(20, 381, 2))])


def off_the_wave_px(xy):
    return np.abs(xy[:, 1] - wave(xy[:, 0])).mean()


@pytest.mark.parametrize("image", [BAND, STEP, 255 - STEP], ids=["band", "step", "step the other way"])
def test_between_clicks_the_line_snaps_to_what_was_clicked_unless_held_off(image):
    ends = [(x, wave(x)) for x in (10, 390)]
    assert off_the_wave_px(follow(image, [], [Click(*each) for each in ends], False)) < 1.5
    straight = follow(image, [], [Click(*ends[0]), Click(*ends[1], snaps=False)], False)
    assert straight[:, 1] == pytest.approx(np.interp(straight[:, 0], *np.transpose(ends)))


def test_where_the_image_shows_nothing_five_clicks_in_any_order_give_their_ellipse():
    ellipse = np.column_stack([150 * np.cos(TURN), 90 * np.sin(TURN)]) @ [[0.96, 0.28], [-0.28, 0.96]] + [200, 150]
    xy = follow(BLANK, [], [Click(*ellipse[each]) for each in (0, 400, 130, 560, 270)], True)
    assert nearest(xy, ellipse)[0].max() < 1.5


def test_a_region_snaps_to_its_lobes():
    radius = 100 + 8 * np.cos(3 * TURN)
    outline = np.column_stack([np.cos(TURN), np.sin(TURN)]) * radius[:, None] + [200, 150]
    image, clicks = speckled(np.where(fill(outline, X.shape), 30, 130)), [Click(*each) for each in outline[::240]]
    assert nearest(follow(image, [], clicks, True), outline)[0].mean() < 2
    assert nearest(follow(BLANK, [], clicks, True), outline)[0].mean() > 6


def test_clicks_round_a_hollow_shape_keep_their_order():
    corners = [(0, 0), (50, 0), (100, 0), (150, 5), (200, 0), (205, 45), (160, 35), (150, 90), (60, 100), (0, 60)]
    clicks = [Anchor(np.array([each], float)) for each in corners]
    assert arrange(None, clicks, closed=True) == clicks
    between = Anchor(np.array([[75.0, -6]]))
    assert arrange(None, [*clicks, between], closed=True) == [*clicks[:2], between, *clicks[2:]]


def test_one_click_takes_a_whole_curve_through_the_place_that_was_clicked():
    assert follow(BLANK, [CURVE], [Click(200, wave(200) + 1, takes_px=8)], False) == pytest.approx(
        np.add(CURVE, [0, 1])
    )
    assert len(follow(BLANK, [CURVE], [Click(200, wave(200) + 12, takes_px=8)], False)) == 1
    assert len(follow(BLANK, [CURVE], [Click(200, wave(200))], False)) == 1


def test_two_curves_are_joined_and_a_second_click_on_one_mends_it():
    parts = [CURVE[110:][::-1], CURVE[:70]]
    clicks = [Click(x, wave(x), takes_px=8) for x in (300, 80)]
    xy = follow(BAND, parts, clicks, False)
    assert off_the_wave_px(xy) < 0.5
    assert sorted(xy[[0, -1], 0]) == pytest.approx([20, 380])
    mended = follow(BAND, parts, [*clicks, Click(100, wave(100) + 4, takes_px=8)], False)
    assert len(set(np.sign(np.diff(mended[:, 0])))) == 1
    assert nearest(np.array([[100, wave(100) + 4]]), mended)[0] < 1e-3


@pytest.mark.parametrize("closed", [False, True])
def test_a_click_bends_a_contour_nearby_and_earlier_clicks_stay(closed):
    base = np.array([[10.0, 100], [390, 100], *[[390, 280], [10, 280]] * closed])
    clicks = [Click(60, 94), Click(120, 105)]
    xy = follow(BLANK, [], clicks, closed, base)
    assert nearest(np.array(clicks)[:, :2], xy)[0].max() < 1e-3
    assert nearest(base[[1 + closed]], xy)[0] < 1.5
    assert np.hypot(*np.diff(xy, axis=0).T).max() < 3


def test_a_click_beyond_a_layer_lengthens_it_and_one_beside_its_end_moves_that():
    base = np.array([[100.0, 100], [300, 100]])
    assert follow(BLANK, [], [Click(350, 110)], False, base)[[0, 100, -1]].round().tolist() == [
        *base.tolist(),
        [350, 110],
    ]
    moved = follow(BLANK, [], [Click(301, 110)], False, base)
    assert moved[-1] == pytest.approx([301, 110])
    assert np.abs(np.diff(moved[:, 1])).max() < 1


def test_a_contour_that_is_bent_far_snaps_to_the_new_boundary():
    far = np.array([[10.0, 180], [390, 180]])
    snapped, bent = (follow(BAND, [], [Click(200, wave(200), snaps)], False, far) for snaps in (True, False))
    middle = abs(bent[:, 0] - 200) < 25
    assert off_the_wave_px(snapped[middle]) < 2 < off_the_wave_px(bent[middle])


def test_the_detectors_curves_lose_their_wobble_and_keep_their_bend():
    x = np.arange(100.0, 301)
    arc = 200 - np.sqrt(150**2 - (x - 200) ** 2)
    xs, ys = np.r_[x, 1, 2, 3], np.r_[arc + 1.5 * np.sin(x / 3), 9, 9, 9]
    (curve,) = curves_of(Points(xs, ys, 0 * xs, 0 * xs, 0 * xs, np.r_[[0] * len(x), 1, 1, 1]))
    assert np.abs(np.hypot(*(curve - 200).T) - 150).mean() < 0.4


@given(
    st.lists(st.tuples(*[st.sampled_from([0, 0.01, 20, 150, 152, 299])] * 2, st.booleans(), st.just(8)), min_size=1),
    st.booleans(),
    st.sampled_from([None, CURVE, CURVE[:2], CURVE[[0, 0]]]),
)
def test_any_clicks_give_a_contour_inside_the_image(clicks, closed, base):
    xy = follow(BAND, [CURVE], [Click(*each) for each in clicks], closed, base)
    assert ((xy >= -0.5) & (xy <= [399.5, 299.5])).all()


def test_a_curve_that_runs_past_another_click_does_not_tangle_a_region():
    def ring(degrees):
        return 150 + 100 * np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])

    # The second curve overlaps the first, too far inside it to count as alongside.
    curves = [ring(np.arange(-80.0, 120)), 150 + 0.7 * (ring(np.arange(20.0, 260)) - 150)]
    points = [*ring(np.array([0.0])), curves[1][180], *ring(np.array([120.0, 270]))]
    image, clicks = np.full((300, 300), 90, np.uint8), [Click(*each, True, 8) for each in points]
    assert np.array_equal(follow(image, curves, clicks, True), follow(image, (), clicks, True))
    assert len(follow(image, curves[:1], clicks[:1], True)) > 100, "a lone curve is still taken"
