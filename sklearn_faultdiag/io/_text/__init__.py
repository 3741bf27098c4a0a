"""Text tables: finding their layout and reading their numbers."""
