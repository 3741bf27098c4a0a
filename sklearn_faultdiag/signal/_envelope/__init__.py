"""Envelope spectra, and the defect lines in them."""
