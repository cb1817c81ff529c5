"""Our engine for spring nets, in the plane and in space."""
