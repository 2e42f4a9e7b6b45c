"""Every structural difference between two nodes.

To find the changes, `modules` pairs the functions, `outline` lays each out as a list of items,
`matching` pairs two such lists, `pairing` compares each pair of items, and `edits` keeps what does
not follow from another change. To show them, `places` finds each in the text, `explain` puts it in
words, `listing` aligns the lines of both sides, and `hunks` and `view` print those lines.
"""

from .changes import Change, Location, diff
from .view import assert_structural_equal

__all__ = ["Change", "Location", "assert_structural_equal", "diff"]
