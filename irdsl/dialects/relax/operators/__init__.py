"""Relax's operators: how each is called and spelled, the type of its result, and its meaning.

`table` finds an operator, `operator` builds and spells its calls, `calls` answers for any call,
`algebra` relates types, `meaning` has what meanings share, and `families` holds the rows.
"""
