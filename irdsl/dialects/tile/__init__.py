"""The tile dialect: thread scopes, and primitives over whole regions."""
