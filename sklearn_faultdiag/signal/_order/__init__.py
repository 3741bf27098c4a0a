"""Order tracking: signals against the angle of the shaft, and the speed for it."""
