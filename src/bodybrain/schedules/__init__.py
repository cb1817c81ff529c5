"""Who meets whom in a search: clones, teams and rivals. They know nothing of robots."""
