"""Entropies of a signal, one kind to a file."""
