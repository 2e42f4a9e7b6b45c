"""The pytest plugin: golden files, and round trips."""
