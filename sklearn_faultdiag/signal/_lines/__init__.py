"""The lines of one recording's spectra, and what causes them."""
