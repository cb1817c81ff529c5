"""Studies: conditions times seeds, with their statistics."""
