"""Empirical mode decomposition and its noise-assisted variants."""
