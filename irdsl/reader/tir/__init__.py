"""The TIR dialect."""
