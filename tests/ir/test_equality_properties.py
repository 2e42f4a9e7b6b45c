"""Random functions: they print and read back, keep their hash when renamed, and notice edits."""

from hypothesis import assume, given
from hypothesis import strategies as st

import irdsl
from irdsl import relax, tir

NAMES = st.sampled_from(["x", "x", "x_1", "T", "for", "a.b", "", "2nd", "größe", "metadata"])
ARITHMETIC = [tir.Add, tir.Sub, tir.Mul, tir.Div, tir.Min, tir.Max]
ON_INTEGERS = [tir.FloorDiv, tir.FloorMod, tir.Mod, tir.BitwiseAnd, tir.BitwiseXor, tir.LShift]
NUMERIC = ["int32", "int64", "float32"]
CONSTANTS = {
    "int32": st.integers(-2, 3) | st.integers(-(2**31), 2**31 - 1),
    "int64": st.integers(-2, 3) | st.integers(-(2**63), 2**63 - 1),
    "bool": st.booleans(),
    "float32": st.floats(width=32),
}
ATTRS = st.dictionaries(
    st.text(max_size=3),
    st.recursive(st.integers() | st.booleans() | st.floats() | st.text(), st.lists, max_leaves=3),
    max_size=2,
)


def pick(draw, options):
    return draw(st.sampled_from(options))


def expression(draw, scope, dtype, depth=3):
    def inner(of=dtype):
        return expression(draw, scope, of, depth - 1)

    leaves = [v for v in scope if type(v) is tir.Var and v.dtype == dtype]
    buffers = [v for v in scope if type(v) is tir.Buffer and v.dtype == dtype]
    constant = tir.FloatImm if dtype == "float32" else tir.IntImm
    ways = [lambda: constant(dtype, draw(CONSTANTS[dtype]))]
    ways += [lambda: pick(draw, leaves)] * 2 * bool(leaves)
    if depth and dtype == "bool":
        of = pick(draw, [*NUMERIC, "bool"])
        ways.append(lambda: pick(draw, [tir.EQ, tir.NE, tir.LT, tir.GE])(inner(of), inner(of)))
        ways += [lambda: pick(draw, [tir.And, tir.Or])(inner(), inner()), lambda: tir.Not(inner())]
    elif depth:
        operators = ARITHMETIC + ON_INTEGERS * (dtype != "float32")
        ways += [lambda: pick(draw, operators)(inner(), inner())] * 4
        ways.append(lambda: tir.Cast(dtype, inner(pick(draw, NUMERIC))))
        ways.append(lambda: tir.Select(inner("bool"), inner(), inner()))
        ways += [lambda: tir.BufferLoad(pick(draw, buffers), [inner("int32")])] * bool(buffers)
    return pick(draw, ways)()


def body(draw, scope, depth=2):
    scope, made = list(scope), []
    for _ in range(draw(st.integers(1, 3))):
        kind = pick(draw, ["store", "let", "allocate", *(["for", "if", "attr"] if depth else [])])
        var = tir.Var(draw(NAMES), pick(draw, ["int32", "int64"]))
        if kind == "store":
            buffer = pick(draw, [v for v in scope if type(v) is tir.Buffer])
            value, index = expression(draw, scope, buffer.dtype), expression(draw, scope, "int32")
            made.append(tir.BufferStore(buffer, value, [index]))
        elif kind == "let":
            made.append(tir.Bind(var, expression(draw, scope, var.dtype)))
            scope.append(var)
        elif kind == "allocate":
            ty = tir.BufferType(
                [pick(draw, [1, 4])], pick(draw, NUMERIC), pick(draw, ["local", "global"])
            )
            scope.append(tir.Buffer(var.name, ty))
            made.append(tir.AllocBuffer(scope[-1]))
        elif kind == "for":
            start, extent = (expression(draw, scope, var.dtype, 1) for _ in range(2))
            inner, loop_kind = (
                body(draw, [*scope, var], depth - 1),
                pick(draw, ["serial", "unroll"]),
            )
            made.append(tir.For(var, start, extent, loop_kind, inner, annotations=draw(ATTRS)))
        elif kind == "if":
            branches = [body(draw, scope, depth - 1) for _ in range(draw(st.integers(1, 2)))]
            made.append(tir.IfThenElse(expression(draw, scope, "bool"), *branches))
        else:
            node, key = pick(draw, [0, "text", *scope]), draw(st.text(max_size=3))
            made.append(tir.AttrStmt(node, key, draw(st.text()), body(draw, scope, depth - 1)))
    return tir.sequence(made)


@st.composite
def prim_funcs(draw):
    size = tir.Var(draw(NAMES), pick(draw, ["int32", "int64"]))
    params = [tir.Buffer(draw(NAMES), tir.BufferType([size], pick(draw, NUMERIC)))]
    params += [tir.Var(draw(NAMES), dtype) for dtype in ("int32", "float32")]
    attrs = draw(ATTRS) | {"s_tir": True}
    return tir.PrimFunc(params, body(draw, [size, *params]), attrs=attrs)


@st.composite
def relax_functions(draw):
    ty = relax.TensorType([tir.Var(draw(NAMES), "int64"), 4], "float32")
    values, bindings = [relax.Var(draw(NAMES), ty)], []
    for _ in range(draw(st.integers(1, 6))):
        name, count = pick(draw, [("add", 2), ("multiply", 2), ("nn.relu", 1), ("exp", 1)])
        call = relax.call(name, *(pick(draw, values) for _ in range(count)))
        values.append(relax.Var(draw(NAMES), call.ty))
        bindings.append(relax.VarBinding(values[-1], call))
    sequence = relax.SeqExpr([relax.BindingBlock(bindings)], values[-1])
    return relax.Function(values[:1], sequence, attrs=draw(ATTRS))


FUNCTIONS = prim_funcs() | relax_functions()
UNITS = FUNCTIONS | st.dictionaries(NAMES, FUNCTIONS, min_size=1, max_size=2).map(irdsl.IRModule)


@given(UNITS, st.sampled_from([None, 40]))
def test_print_then_parse_is_equal(unit, width):
    text = irdsl.script(unit, width=width)
    again = irdsl.parse(text)
    irdsl.assert_structural_equal(again, unit)
    assert irdsl.script(again, width=width) == text


@given(UNITS)
def test_renaming_keeps_the_hash(unit):
    def rename(node):
        is_variable = isinstance(node, tir.Var | tir.Buffer | relax.Var)
        return node.replace(name=f"other_{node.name}") if is_variable else node

    renamed = irdsl.rewrite(unit, rename)
    assert renamed is not unit
    assert irdsl.structural_equal(renamed, unit)
    assert irdsl.structural_hash(renamed) == irdsl.structural_hash(unit)


EDITS = {
    tir.IntImm: lambda node: node.replace(value=node.value ^ 1),
    tir.Add: lambda node: tir.Sub(node.a, node.b),
    tir.For: lambda node: node.replace(kind="parallel"),
    tir.AttrStmt: lambda node: node.replace(attr_key=node.attr_key + "!"),
    tir.BufferType: lambda node: node.replace(data_alignment=8),
    relax.Op: lambda node: relax.Op("relax.other"),
    relax.Function: lambda node: node.replace(is_pure=False),
}


@given(UNITS, st.data())
def test_changing_a_compared_field_breaks_equality(unit, data):
    places = [node for node in irdsl.walk(unit) if type(node) in EDITS]
    assume(places)
    chosen = places[data.draw(st.integers(0, len(places) - 1))]
    edited = irdsl.rewrite(unit, lambda node: EDITS[type(node)](node) if node is chosen else node)
    assert not irdsl.structural_equal(edited, unit)
    assert irdsl.structural_hash(edited) != irdsl.structural_hash(unit)
