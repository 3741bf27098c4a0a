"""Transformers that split each window into modes."""
