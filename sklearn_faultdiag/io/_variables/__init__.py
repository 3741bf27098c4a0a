"""Files of named arrays, in which signals lie beside their clocks and settings."""
