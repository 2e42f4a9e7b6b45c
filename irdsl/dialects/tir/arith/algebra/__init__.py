"""The simplifier's engine, which loads only when no fast path applies."""
