"""How nodes hold what the newest version no longer has.

Each is an attribute or an annotation under one of these keys, so it is compared, printed and
read back like any other. A conversion gives it its old spelling, drops it where that changes
nothing, or refuses it.
"""

# An AttrStmt around a let, an assertion or an allocation whose body ends before its sequence does.
SCOPE = "legacy.scope"
# An AttrStmt for T.realize. Its node is the buffer, ranges and condition, and its value the scope.
REALIZE = "legacy.realize"
# A function's attribute, which lists its size variables.
SIZE_VARIABLES = "legacy.size_vars"
# Annotations of an AllocBuffer: its condition, the elements of a T.allocate_const, and that it is
# only a T.Buffer that nothing defines.
CONDITION = "legacy.condition"
ELEMENTS = "legacy.elements"
UNDECLARED = "legacy.undeclared"
