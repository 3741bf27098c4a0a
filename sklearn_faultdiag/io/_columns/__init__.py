"""The columns of a table: which are signals, and which clock each one follows."""
