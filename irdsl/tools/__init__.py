"""The command line, the pytest plugin and editor support."""
