"""Our engine for 2D linkages, sixteen robots to an instruction."""
