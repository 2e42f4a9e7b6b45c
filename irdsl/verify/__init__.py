"""Well-formedness and lints."""
