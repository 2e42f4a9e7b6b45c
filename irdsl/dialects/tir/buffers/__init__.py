"""The layouts of buffers, and the views that reshape them."""
