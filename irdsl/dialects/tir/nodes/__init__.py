"""TIR's node classes."""
