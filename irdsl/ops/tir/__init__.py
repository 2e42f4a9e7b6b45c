"""TIR intrinsics."""
