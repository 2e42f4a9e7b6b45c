"""Relax operators."""
