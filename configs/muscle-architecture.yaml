# Thickness, fascicles and echo intensity of a muscle that was scanned along its length.
# Unnamed layers are layer1, layer2 and so on from the top; if you named yours, put those names here.
#   gumbelscan run scans -o out --model muscle --config muscle-architecture --ruler 5
#   gumbelscan measure scans --contours bands --shape layers --config muscle-architecture -o out
measurements:
  # From centre to centre of the aponeuroses. Many protocols want `faces: inner`, or `direction: perpendicular`.
  thickness: {kind: thickness, between: [layer1, layer2]}
  fascicle_angle: {kind: fascicle_angle, between: [layer1, layer2]}
  pennation: {kind: pennation, between: [layer1, layer2]}
  fascicle_length: {kind: fascicle_length, between: [layer1, layer2]}
  # `kind: texture` adds the histogram's shape, and co-occurrence and spectral features.
  echo_intensity: {kind: intensity, between: [layer1, layer2]}
