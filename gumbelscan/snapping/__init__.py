"""From a person's few clicks to a contour that follows the boundary.

- `guide`: a spline runs through the clicks. For a region it runs round the ellipse that fits them, and is drawn towards
  its chords where they are ragged. Curves that would make a region double back are dropped.
- `corridor`: to either side of the guide, each place is rated by how much it is a step or a band, as the clicked places
  are. The line is the mean of all paths by their odds, so it keeps to the guide where the image is silent.
- `anchors`: a click's move spreads along the contour as a Gaussian process. What moves far snaps anew.
"""
