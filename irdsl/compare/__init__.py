"""Every structural difference between two nodes.

`outline` lays a function out as a list of items, `matching` pairs two such lists, `pairing`
compares each pair, and `edits` keeps what does not follow from another change. `places`
then finds each change in the text, `explain` puts it in words, and `view` shows it.
"""

from .changes import Change, Location, diff

__all__ = ["Change", "Location", "diff"]
