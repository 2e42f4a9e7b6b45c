"""The Relax dialect."""
