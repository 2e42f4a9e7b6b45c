"""Scalar arithmetic: folding, simplification and access regions."""
