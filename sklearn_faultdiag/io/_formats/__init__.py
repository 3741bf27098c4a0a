"""The readers of file formats."""
