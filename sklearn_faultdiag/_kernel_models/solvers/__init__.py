"""Solvers of the kernel models: arrays in, arrays out."""
