"""TVM's metadata table: a JSON graph of the values that have no spelling in a script."""
