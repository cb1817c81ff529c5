"""Replays, plots and reports. They take records, never folders."""
