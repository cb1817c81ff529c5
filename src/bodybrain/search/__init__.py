"""Optimisers behind ask and tell. They know nothing of robots."""
