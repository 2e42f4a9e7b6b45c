"""What other passes are built from: substitution, simplification, normalization, the call graph."""
