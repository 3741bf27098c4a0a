"""Autoregressive models and their spectra."""
