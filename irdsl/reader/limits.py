"""How much a text may compute while it is read."""

from irdsl.ir.fields import IRError

MAX_STEPS = 4_000_000  # a step is an item built, or a character of a macro or comprehension run
MAX_CALL_DEPTH = 50  # macros and lambdas inside one another
MAX_BITS = 1024  # of an integer
MAX_TYPE_SIZE = 100_000  # the fields of a tuple's type, those of inner tuples included
MAX_TYPE_DEPTH = 100  # tuples inside one another


class Refusal(IRError):
    """A passed limit, or broken metadata. The reader reports it as `Unreadable`."""
