# A template for one scanner whose layout never changes. The numbers are examples, for a 640 x 480 export:
# read yours off an image in any viewer. All are in the pixels of the file, whatever is flipped.

# X, Y, W, H. A polygon works too: [[250, 40], [390, 40], [600, 440], [40, 440]]
window: [40, 40, 560, 400]

# For a convex probe, where the sides of the fan would meet. For a linear probe, none.
apex: [320, -90]

# The detector needs depth to run down the image, and a model needs left and right as it learned them.
flip_vertical: false
flip_horizontal: false

# Millimetres per pixel, across and down.
spacing: [0.31, 0.30]
