"""Every weight in the search's scores. A score is in nats, on the scale of the mean log probability along a curve.

The grading limits of stored models rest on them, so a change needs a new version of the model format.
"""

# Guesses at a layer, on the coarse map.
GUESS_TRESPASS = 3  # lying beyond a neighbour is costly but possible, since a cell may hold two layers
GUESS_TILT = 0.1  # tilt varies with how the probe is held, so it says little
GUESS_DEPTH = 0.3  # depth is what tells look-alike layers apart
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
MAP = 0.5  # the map knows the context that a strip lacks
LAYER_DEPTH = 0.4  # as for guesses, and a little more, since rivals now have equal support
LAYER_STRAIN = 0.04  # a layer that bends unusually has often jumped to a neighbour
REGION_APPEARANCE = 0.2  # the pose network sees the whole region, but is overconfident
REGION_OVERLAP = 0.7  # a rival may share a stretch of the boundary, but not the inside
REGION_POSE = 0.12  # a few tracings do not show every size and place
WIDE_STRIP, NARROW_STRIP = 0.3, 0.7  # the narrow strip places the curve, but the wide one saw more around it
FINALIST_MARGIN = 0.8  # a candidate this far behind is not worth a narrow strip
