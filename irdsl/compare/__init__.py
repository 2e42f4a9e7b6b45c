"""Structural equality, hash and diff."""
