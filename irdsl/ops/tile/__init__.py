"""The tile dialect: layouts, views of buffers, and primitives over regions."""
