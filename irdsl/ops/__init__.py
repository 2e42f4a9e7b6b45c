"""The operator tables."""
