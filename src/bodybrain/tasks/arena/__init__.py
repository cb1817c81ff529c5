"""Wheeled robots in walled arenas."""
