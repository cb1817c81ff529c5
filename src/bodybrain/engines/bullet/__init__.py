"""PyBullet: the second engine for solid springs and for limb trees."""
