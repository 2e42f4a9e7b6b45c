"""IR inside logs, pasted text, documents and Python files."""
