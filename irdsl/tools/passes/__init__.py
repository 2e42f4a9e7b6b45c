"""Which pass changed what, from the dumps of TVM's pass instruments."""
