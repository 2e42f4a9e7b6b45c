"""Relax nodes to syntax tree."""
