"""Holding out whole recordings, and finding the duplicates that would leak."""
