"""TIR nodes to syntax tree."""
