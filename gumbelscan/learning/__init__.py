"""Models: `predict` uses one, and `train` makes one. Both rest on `features` and `search`.

1. Scan. The window is cropped, scaled to a fixed area and standardised in brightness. The default detector's echoes
   become a second plane. It is evidence for the strips and the grade, and the maps do not see it.
2. Maps. On a grid of cells, two rounds of perceptrons tell where each structure's inside and boundary are. Where left
   and right are alike, the maps of the scan and of its mirror image are averaged.
3. Guesses. For a layer, the mean traced shape is tried at every depth and plausible tilt, and the best few are bent to
   the map. For a region, a perceptron rates poses of the mean shape. The best few, a flatter and a taller one, and the
   map's main blob go on.
4. Paths. The image is straightened along each guess. A perceptron rates every position across that strip as the
   boundary, and dynamic programming finds the best path. A wide strip is followed by a narrow one, which places the
   boundary to a fraction of a pixel.
5. Shape. Each path is fitted with a Gaussian shape model. Uncertain stretches count for little, which bridges a
   drop-out.
6. Choice. The highest score wins: support in the image, agreement with the maps, and a usual pose. Layers are placed
   clearest first, and each fences in the rest.
"""
