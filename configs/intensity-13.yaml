# One of the paper's baselines: the brightest 13% of the pixels. With `method: gradient` it is the steepest 13%.
# Without top_percent, either keeps as many pixels as the paper's method finds in that image.
method: intensity
top_percent: 13
window: full
