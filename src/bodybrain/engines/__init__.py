"""Physics: our batched kernels, and adapters for other engines."""
