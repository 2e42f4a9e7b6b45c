"""Passes that other passes are built from: substitution, simplification and normalization."""
