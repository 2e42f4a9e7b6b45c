"""TIR, the language of loops, buffers and blocks."""
