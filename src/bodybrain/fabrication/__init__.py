"""Bodies as solids to print, and brains as C."""
