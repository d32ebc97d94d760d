# Muscle thickness between the superficial and the deep aponeurosis.
# Unnamed layers are layer1, layer2 and so on from the top; if you named yours, put those names here.
#   gumbelscan run scans -o out --model muscle --config muscle-thickness
measurements:
  # Without `at`, the mean over all columns that have both layers.
  thickness: {kind: thickness, between: [layer1, layer2]}
  thickness_left: {kind: thickness, between: [layer1, layer2], at: 0.25}
  thickness_middle: {kind: thickness, between: [layer1, layer2], at: 0.5}
  thickness_right: {kind: thickness, between: [layer1, layer2], at: 0.75}
