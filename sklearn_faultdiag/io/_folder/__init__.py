"""Folders and manifests of labelled recordings."""
