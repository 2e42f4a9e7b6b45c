"""How much text the parser takes. The nesting limits keep later stages within Python's stack."""

MAX_CHARACTERS = 2**30
MAX_BRACKETS = 200  # as in Python, so TVM reads no more
MAX_INDENTS = 100  # likewise
MAX_DEPTH = 250  # blocks, `elif`s and expressions inside one another; `a + b + c` is one level
MAX_DIGITS = 600  # within what `int` converts, however the interpreter is set
MAX_ERRORS = 1000  # the parser stops recovering after so many
