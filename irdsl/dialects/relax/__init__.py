"""Relax, the language of tensor graphs."""
