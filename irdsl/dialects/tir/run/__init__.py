"""What TIR means. Importing this package registers the rules, and loads NumPy.

Many iterations and threads run at once, as the lanes of NumPy arrays: see `lanes`. Threads run in
lockstep (`kernels`). A serial loop does so speculatively (`loops`), and the result is kept only if
it is the one that running in order gives (`dependences`).
"""

from . import expressions, functions, statements  # noqa: F401
