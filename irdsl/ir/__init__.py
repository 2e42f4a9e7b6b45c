"""Node classes and their reflection."""
