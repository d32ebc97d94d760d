# Backfat, loin depth and loin-eye area from a transverse scan.
# It needs a model, or tracings, with a layer named skin and a region named loin.
#   gumbelscan run scans -o out --model loin.model --config pig-loin --spacing 0.3
measurements:
  # `at` is the site: 0 is the loin's left end and 1 its right. Set it to match your protocol.
  backfat: {kind: thickness, between: [skin, loin], at: 0.5}
  loin_depth: {kind: depth, of: loin, at: 0.5}
  loin_eye_area: {kind: area, of: loin}
