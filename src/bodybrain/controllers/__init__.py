"""Batched brains, one file each."""
