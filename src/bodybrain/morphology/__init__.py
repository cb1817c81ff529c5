"""Bodies as engine-neutral data, with their builders and files."""
