"""One module for each family of operators, and in it one row for each operator."""
