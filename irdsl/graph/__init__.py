"""The dataflow view of a Relax function."""
