"""Encodings: how a genome varies, and how it develops into a body and a brain."""
