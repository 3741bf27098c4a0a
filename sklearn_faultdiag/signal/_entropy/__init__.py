"""Entropies of a signal: of its patterns, of its templates, and over scales."""
