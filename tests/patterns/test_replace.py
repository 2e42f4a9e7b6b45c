import pytest
from hypothesis import given
from hypothesis import strategies as st

import irdsl
from irdsl import relax, tir

SILU = "v * R.sigmoid(v)", "R.nn.silu(v)"
FLOW = "with R.dataflow():; "
BLOCK = 'for i in range(8):; with T.sblock("b"):;  v = T.axis.spatial(8, i);  '

# The pattern, the template, and a function's body before and after.
CASES = {
    "drops what it left unused": (*SILU, "s = R.sigmoid(x);return x * s", "return R.nn.silu(x)"),
    "keeps what has other uses": (
        *SILU,
        "s = R.sigmoid(x);m = x * s;return (m, s)",
        "s = R.sigmoid(x);m = R.nn.silu(x);return (m, s)",
    ),
    "keeps what was unused before": (
        *SILU,
        "u = R.exp(y);return x * R.sigmoid(x)",
        "u = R.exp(y);return R.nn.silu(x)",
    ),
    "keeps an impure call": (
        "R.add(a, _)",
        "R.abs(a)",
        'p = R.call_packed("f", ty_args=x.ty);return x + p',
        'p = R.call_packed("f", ty_args=x.ty);return R.abs(x)',
    ),
    "names nested calls": (
        *reversed(SILU),
        FLOW + "z = R.nn.silu(x); R.output(z);return z",
        FLOW + "s = R.sigmoid(x); z = x * s; R.output(z);return z",
    ),
    "a template of several lines": (
        "R.nn.silu(v)",
        "t = R.exp(v)\nt * t",
        FLOW + "z = R.nn.silu(x); R.output(z);return z",
        FLOW + "t = R.exp(x); z = t * t; R.output(z);return z",
    ),
    "infers later types": (
        "R.exp(v)",
        "R.sum(v, axis=0)",
        "a = R.exp(x);b = R.exp(R.abs(a));return (a, b)",
        "a = R.sum(x, axis=0);b = R.sum(R.abs(a), axis=0);return (a, b)",
    ),
    "forwards a bare variable": (
        "R.permute_dims(R.permute_dims(v))",
        "v",
        "return R.exp(R.permute_dims(R.permute_dims(R.permute_dims(x))))",
        "return R.exp(R.permute_dims(x))",
    ),
    "matches across blocks": (
        *SILU,
        FLOW + "a = R.exp(x); s = R.sigmoid(a); b = a; R.output(s, b);return b * s",
        FLOW + "a = R.exp(x); b = a; R.output(b);return R.nn.silu(b)",
    ),
    "exports what it uses": (
        "R.abs(R.negative(v))",
        "R.abs(v)",
        FLOW + "a = R.exp(x); b = -a; R.output(b);return R.abs(b)",
        FLOW + "a = R.exp(x); R.output(a);return R.abs(a)",
    ),
    "drops an empty block": (
        *SILU,
        FLOW + "s = R.sigmoid(x); R.output(s);return x * s",
        "return R.nn.silu(x)",
    ),
    "in a branch": (
        *SILU,
        "if R.const(True):; z = x * R.sigmoid(x);else:; z = y;return z",
        "if R.const(True):; z = R.nn.silu(x);else:; z = y;return z",
    ),
    "passes attributes on": (
        "R.sum(v, **attrs)",
        "R.mean(v, **attrs)",
        "return R.sum(x, 1, keepdims=True)",
        "return R.mean(x, 1, keepdims=True)",
    ),
    "a run of arguments": (
        "R.concat((a, ...), axis=k)",
        "R.concat((..., a), axis=k)",
        "return R.concat((x, y, y), 1)",
        "return R.concat((y, y, x), 1)",
    ),
    "a hole for the operator": (
        "R.permute_dims(f(v))",
        "f(R.permute_dims(v))",
        "return R.permute_dims(R.exp(x))",
        "return R.exp(R.permute_dims(x))",
    ),
    "a binding": (
        "z = R.exp(v)",
        "t = R.abs(v)\nz = R.sum(t)",
        FLOW + "a = R.exp(x); b = -a; R.output(b);return b",
        FLOW + "t = R.abs(x); a = R.sum(t); b = -a; R.output(b);return b",
    ),
    "inner matches first": (
        "a * 2",
        "a + a",
        "A[0] = B[0] * 2 * 2",
        "A[0] = B[0] + B[0] + (B[0] + B[0])",
    ),
    "folds around a replacement": ("a - a", "0", "A[(n - n) * 4 + 1] = 0", "A[1] = 0"),
    "keeps the dtype": ("T.exp(a)", "a + 1.0", "H[0] = T.exp(H[1])", "H[0] = H[1] + 1.0"),
    "a store": ("t = t + a", "t = a + t", "A[n] += B[0]", "A[n] = B[0] + A[n]"),
    "a run of indices": ("X[...] = -a", "X[...] = 0 - a", "A[n] = -B[0]", "A[n] = 0 - B[0]"),
    "a loop": (
        "for i in range(m): ...",
        "for i in T.unroll(m): ...",
        "for a, b in T.grid(2, 4):; A[a * 4 + b] = 0; B[b] = 1",
        "for a in T.unroll(2):; for b in T.unroll(4):;  A[a * 4 + b] = 0;  B[b] = 1",
    ),
    "a view whose type holds the loop's variable": (
        "for i in range(m): ...",
        "for i in T.unroll(m): ...",
        "for a in range(2):; V = T.decl_buffer((4,), data=A.data, elem_offset=a * 4); V[0] = 1",
        "for a in T.unroll(2):; V = T.decl_buffer((4,), data=A.data, elem_offset=a * 4); V[0] = 1",
    ),
    "an alias is no second match": (
        "z = R.exp(v)",
        "z = R.abs(v)",
        "a = R.exp(x);b = a;return b",
        "a = R.abs(x);b = a;return b",
    ),
    "a split loop": (
        "for i in range(8): body",
        "for a, b in T.grid(2, 4):\n  i = T.meta_var(a * 4 + b)\n  body",
        "for i in range(8):; A[i] = B[i]",
        "for a, b in T.grid(2, 4):; A[a * 4 + b] = B[a * 4 + b]",
    ),
    "a repeated body": (
        "while _: body",
        "body\nbody",
        "while n > 0:; t: T.let = n; A[t] = 0",
        "t: T.let = n;A[t] = 0;u: T.let = n;A[u] = 0",
    ),
    "a definition": (
        "t: T.let = a",
        "t: T.let = a + 1",
        "u: T.let = n;A[u] = 0",
        "u: T.let = n + 1;A[u] = 0",
    ),
    "two statements": (
        "X[i] = _\nX[i] = b",
        "X[i] = b",
        "B[0] = 0;A[n] = 1;A[n] = 2",
        "B[0] = 0;A[n] = 2",
    ),
    "deletes a call": (
        "T.tvm_storage_sync(_)",
        "pass",
        'T.tvm_storage_sync("shared");A[0] = 0',
        "A[0] = 0",
    ),
    "updates regions": ("-X[i]", "X[7 - i]", BLOCK + "A[v] = -B[v]", BLOCK + "A[v] = B[7 - v]"),
}


@pytest.mark.parametrize("name", CASES)
def test_replace(name, function):
    pattern, template, before, after = CASES[name]
    irdsl.assert_structural_equal(
        irdsl.replace(pattern, template, function(before)), function(after)
    )


def test_with_no_match_it_is_the_same_node(function):
    unit = function("return R.exp(x)")
    assert irdsl.replace(*SILU, unit) is unit


def test_a_loop_keeps_the_name_of_its_variable(function):
    unit = function("for row in range(4):; A[row] = 0")
    result = irdsl.replace("for i in range(n): ...", "for i in T.unroll(n): ...", unit)
    assert "for row in T.unroll(4):" in result.script()


def test_a_misspelt_operator_gets_a_warning(function):
    with pytest.warns(UserWarning, match="did you mean 'R.nn.silu'"):
        irdsl.replace("R.exp(v)", "R.nn.slu(v)", function("return R.exp(x)"))


def test_a_function_decides_for_each_match(function):
    def shift(match):
        factor = match["c"].value
        return match["a"] << factor.bit_length() - 1 if factor.bit_count() == 1 else None

    result = irdsl.replace("a * T.int32(c)", shift, function("A[n * 4] = B[n * 3]"))
    irdsl.assert_structural_equal(result, function("A[n << 2] = B[n * 3]"))


def test_a_module_s_functions_follow_one_another():
    text = """
@I.ir_module
class Module:
    @R.function
    def total(x: R.Tensor((4,), "float32")):
        return {}

    @R.function
    def main(x: R.Tensor((4,), "float32")):
        return (Module.total(x), {})
"""
    module = irdsl.parse(text.format("R.exp(x)", "R.abs(x)"))
    module = irdsl.replace("R.abs(v)", "cls.total(v)", module)
    expected = irdsl.parse(text.format("R.sum(x)", "Module.total(x)"))
    irdsl.assert_structural_equal(irdsl.replace("R.exp(v)", "R.sum(v)", module), expected)


@pytest.mark.parametrize(
    ("pattern", "template", "body", "message"),
    [
        ("R.abs(v)", "R.exp(w)", "return x", "undefined name 'w'"),
        ("R.abs(_)", "R.exp(_)", "return x", "undefined name '_'"),
        ("R.abs(v)", "R.exp(...)", "return x", "has only 0 `...`"),
        ("R.exp(v)", "R.matmul(v, R.sum(v))", "return R.exp(x)", "R.matmul"),
        ("T.exp(a)", "A = a", "A[0] = T.exp(B[0])", "matched an expression"),
        ("z = R.exp(v)", "R.abs(v)", "return R.exp(x)", "matched statements"),
    ],
)
def test_a_bad_template(pattern, template, body, message, function):
    with pytest.raises(irdsl.ParseError, match=message):
        irdsl.replace(pattern, template, function(body))


@pytest.mark.parametrize(
    ("pattern", "template", "body", "message"),
    [
        ("R.exp(v)", "R.sum(v)", "return R.exp(x) @ y", "R.matmul"),
        ("R.exp(v)", "0", "return R.exp(x)", "bare number"),
        (
            "R.exp(v)",
            "R.call_packed('f', v, ty_args=v.ty)",
            FLOW + "z = R.exp(x); R.output(z);return z",
            "impure",
        ),
        ("for i in range(_): body", "body", "for i in range(4):; A[i] = 0", "'i' has no value"),
        ("T.unroll(n)", "T.serial(n)", "for i in T.unroll(4):; A[i] = 0", "only a part"),
    ],
)
def test_a_replacement_that_cannot_be_repaired(pattern, template, body, message, function):
    with pytest.raises(irdsl.IRError, match=message):
        irdsl.replace(pattern, template, function(body))


def test_a_long_chain():
    total = x = tir.Var("x")
    for _ in range(3000):
        total = tir.Add(total, x)
    assert len(irdsl.find("a - b", irdsl.replace("a + b", "a - b", total))) == 3000


UNARY = ["R.exp({})", "R.sigmoid({})", "R.permute_dims({})", "R.sum({}, 0, True)", "{}"]
BINARY = ["R.add({}, {})", "R.multiply({}, {})", "{0} * R.sigmoid({0})", "({}, {})[1]"]
RULES = [
    SILU,
    ("R.exp(v)", "v"),
    ("R.exp(R.sigmoid(v))", "R.sum(v, 1, True)"),
    ("R.add(a, b)", "t = R.exp(a)\nR.abs(t) - t"),
    ("R.multiply(_, f(v))", "R.permute_dims(v)"),
    ("z = R.sigmoid(v)", "t = R.max(v, keepdims=True)\nz = t + t"),
]


@st.composite
def bodies(draw):
    """A function of broadcasting calls, in plain blocks, dataflow blocks and branches."""
    lines, names = [], ["x", "y"]

    def value(visible):
        operands = [draw(st.sampled_from(visible[-4:])) for _ in range(2)]
        return draw(st.sampled_from(UNARY + BINARY)).format(*operands)

    for block in range(draw(st.integers(1, 4))):
        kind = draw(st.sampled_from(["plain", "dataflow", "branch"]))
        local, indent = list(names), " " * (kind != "plain")
        lines += {"dataflow": ["with R.dataflow():"], "branch": ["if R.const(True):"]}.get(kind, [])
        for line in range(draw(st.integers(1, 4))):
            lines.append(f"{indent}v{block}{line} = {value(local)}")
            local.append(f"v{block}{line}")
        if kind == "dataflow":
            lines.append(f" R.output({local[-1]})")
        if kind == "branch":
            lines += ["else:", f" {local[-1]} = {value(names)}"]
        names = local if kind == "plain" else [*names, local[-1]]
    return ";".join([*lines, f"return ({names[-1]}, {draw(st.sampled_from(names))})"])


def assert_well_formed(unit):
    assert [it for it in irdsl.check(unit) if it.severity == "error"] == []
    irdsl.assert_structural_equal(irdsl.parse(unit.script()), unit)
    assert irdsl.normalize(unit) is unit


@given(bodies(), st.sampled_from(RULES))
def test_replace_leaves_no_error(function, body, rule):
    assert_well_formed(irdsl.replace(*rule, function(body)))


@given(bodies(), st.sampled_from(["R.abs(R.sum(v, 1, True)) + v", "t = R.exp(v)\nt * -t", "v"]))
def test_normalize_leaves_no_error(function, body, text):
    def expand(node):
        is_sigmoid = isinstance(node, relax.Call) and node.op.name == "relax.sigmoid"
        return irdsl.build(text, v=node.args[0]) if is_sigmoid else None

    assert_well_formed(irdsl.normalize(irdsl.rewrite(function(body), expand)))
