"""Condition indicators of a window: statistics, packet energies, spectral shape."""
