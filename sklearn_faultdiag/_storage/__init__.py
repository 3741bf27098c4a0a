"""Model files: what they may hold, and the migration of older formats."""
