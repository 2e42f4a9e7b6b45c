"""Finding and cleaning the text of IR. Nothing here builds nodes."""
