"""Watching a folder of recordings: its history file, its states and its report."""
