"""Reading and checking each unit of IR in a larger text."""
