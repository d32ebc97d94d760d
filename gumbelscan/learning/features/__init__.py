"""What the networks see: the scan's planes, as cells of a grid, as strips along a curve and as rings round a pose."""
