"""Transformers that turn each window, or its modes, into features."""
