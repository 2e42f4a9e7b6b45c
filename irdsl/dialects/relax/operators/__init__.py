"""Relax's operators: how each is called, how it is spelled, and the type of its result.

`table` finds an operator, `operator` builds and spells its calls, `calls` answers for any call,
`algebra` relates types, and `families` holds the rows.
"""
