"""Every weight in the search's scores. A score is in nats, on the scale of the mean log probability along a curve.

The results and grades of stored models rest on them. So a weight that is to change moves into `Weights`, which a model
carries with it.
"""

from dataclasses import dataclass

# Guesses at a layer, on the coarse map.
GUESS_TRESPASS = 3  # lying beyond a neighbour is costly but possible, since a cell may hold two layers
GUESS_TILT = 0.1  # tilt varies with how the probe is held, so it says little
GUESS_STRAY = 0.25  # bending away from the mean shape, per square of the tracings' own leeway
GUESS_LAYER_MARGIN = 1.2  # a line this far behind the best is not worth a strip

# Guesses at a region, beside the pose network's logit.
GUESS_OVERLAP = 3  # overlap runs from 0 to 1 only, and needs this to rival a logit
GUESS_POSE = 0.25  # five terms of pose, which are not independent
GUESS_REGION_MARGIN = 4.0  # logits spread wider than mean log probabilities

# A path across a strip, beside the strip network's log probability.
PATH_MAP = 0.1  # the map is too coarse to place a boundary, and only breaks ties
PATH_TRESPASS = 10  # layers keep their order
PATH_OFFSET = 0.5  # at the strip's edge; where nothing shows, the path stays near its guess
PATH_STIFFNESS = 0.2  # per square of a step sideways, so that one speck cannot pull the path over
PATH_STRAIN = 0.02  # among fits that follow the path alike, the more usual shape wins

# A candidate's score, beside its support.
LAYER_STRAIN = 0.04  # a layer that bends unusually has often jumped to a neighbour
WIDE_STRIP, NARROW_STRIP = 0.3, 0.7  # the narrow strip places the curve, but the wide one saw more around it
LAYER_FINALIST_MARGIN = 0.8  # a layer this far behind is not worth a narrow strip


@dataclass(frozen=True)
class Weights:
    guess_depth: float = 0.05
    """An unusual depth only breaks ties, since the depth setting and the subject's fat move every layer."""
    layer_depth: float = 0.15
    layer_sides: float = 0.75
    """The tissue above and below is what tells look-alike layers apart."""
    layer_skip: float = 2.0
    """Per cell of a look-alike that lies between it and its neighbour."""
    layer_map: float = 0.5
    """The map knows the context that a strip lacks."""
    layer_suppleness: float = 4.0
    """By what factor one fit across a wide strip trusts the path more than the stiff ones do."""
    region_map: float = 0.6
    region_appearance: float = 0.18
    """The pose network sees the whole region, but is overconfident."""
    region_overlap: float = 1.0
    """A rival may share a stretch of the boundary, but not the inside."""
    region_pose: float = 0.08
    """A few tracings do not show every size and place."""
    region_size: float = 0.15
    """Per log of the radius. A short boundary fits well by chance, so a lobe would beat the whole."""
    elongation: float = 1.5
    """By how many of the tracings' standard deviations some guesses at a region are flatter and taller."""
