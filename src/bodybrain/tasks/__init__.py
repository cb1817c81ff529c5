"""Terrain, sensors, reward and the end of an episode. No engine is named here."""
