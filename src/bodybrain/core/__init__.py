"""Protocols, shared records, errors, seeds and the vector type."""
