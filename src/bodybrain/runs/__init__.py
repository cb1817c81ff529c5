"""Configuration files, presets, the evolution loop and the run folder."""
