import pytest

import irdsl
from irdsl import relax, tir

MODEL = irdsl.parse("""
@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def kernel(A: T.Buffer((4, 8), "float32"), B: T.Buffer((4,), "float32")):
        C = T.sblock_alloc_buffer((4,), scope="shared")
        for i, k in T.grid(4, 8):
            with T.sblock("sum"):
                vi, vk = T.axis.remap("SR", [i, k])
                with T.init():
                    C[vi] = 0.0
                C[vi] = C[vi] + T.exp(A[vi, vk]) * 0.1
        for i in T.vectorized(4):
            with T.sblock("out"):
                vi = T.axis.spatial(4, i)
                B[vi] = T.max(-C[vi], T.Cast("float32", vi // 2))

    @T.prim_func
    def lowered(A: T.Buffer((8,), "int64")):
        tx = T.launch_thread("threadIdx.x", 4)
        S = T.alloc_buffer((4,), "int64", scope="shared")
        t: T.let = tx * 2
        S[tx] = A[t] * T.int64(2)
        T.tvm_storage_sync("shared")
        for j in range(1, 3):
            if j < t:
                A[j] = S[j]
        T.fork_only(A.data)

    @R.function
    def main(x: R.Tensor((1, 1, 8, 8), "float32"), w: R.Tensor((1, 1, 2, 2), "float32")):
        cls = Module
        with R.dataflow():
            a = R.nn.conv2d(x, w, strides=2)
            s = R.sigmoid(a)
            alias = a
            b = R.multiply(alias, s)
            c = R.multiply(b, s)
            d = R.reshape(R.concat((b, c), axis=1), (4, 8))
            R.output(d)
        e = R.call_tir(cls.kernel, (d,), out_ty=R.Tensor((4,), "float32"))
        f = R.add(e, R.const(0.1, "float32"))
        g = R.split(f, 2)[1]
        return R.sum(g.astype("float16"), axis=0)
""")

COUNTS = {
    "R.sigmoid(_)": 1,
    "relax.op.sigmoid(_)": 1,
    "R.sigmoid": 1,
    "R.exp(_)": 0,
    "R.multiply(a, b)": 2,
    "R.multiply(v, R.sigmoid(v))": 1,
    "v * R.sigmoid(v)": 1,
    "R.multiply(v, v)": 0,
    "R.multiply(R.sigmoid(v), v)": 0,
    "R.multiply(x2=R.sigmoid(_), x1=_)": 2,
    "R.nn.conv2d(_, _)": 1,
    "R.nn.conv2d(...)": 1,
    "R.nn.conv2d(_, _, strides=[2, 2])": 1,
    "R.nn.conv2d(_, _, strides=2, padding=0)": 1,
    "R.nn.conv2d(_, _, (s, s))": 1,
    "R.nn.conv2d(..., strides=(1, 1))": 0,
    "R.nn.conv2d(_, _, data_layout='NHWC')": 0,
    "R.concat((a, ...))": 1,
    "R.concat([..., R.multiply(_, _)], axis=1)": 1,
    "R.concat((_,))": 0,
    "R.reshape(_, (4, n))": 1,
    "R.reshape(_, R.shape([4, 8]))": 1,
    "R.reshape(_, (8, 4))": 0,
    "R.call_tir(cls.kernel, ...)": 1,
    "R.call_tir(cls.other, ...)": 0,
    "R.call_tir(f, (x,), out_ty=R.Tensor((4,), 'float32'))": 1,
    "R.call_tir(f, _, R.Tensor(_, 'int8'))": 0,
    "R.add(_, R.const(0.1))": 1,
    "R.add(_, R.const(_, 'float32'))": 1,
    "R.add(_, R.const(0.2))": 0,
    "R.split(_, 2)[1]": 1,
    "R.sum(_, axis=0)": 1,
    "R.sum(R.astype(_), axis=[-1 + 1], keepdims=False)": 1,
    "R.sum(_, keepdims=True)": 0,
    "_.astype('float16')": 1,
    "f(R.sigmoid(_))": 0,
    "f(_, R.sigmoid(_))": 2,
    "y: R.Tensor((4,), _) = _": 2,
    "s = R.sigmoid(a)\n...\n_ = R.multiply(b, s)": 1,
    "with R.dataflow(): ...": 1,
    "y: R.Tensor = R.sigmoid(_)": 1,
    "R.output(_)": 1,
    "return R.sum(_)": 1,
    "_[_] = R.split(...)[1]": 0,
    "R.func_attr({'global_symbol': 'main'})": 1,
    "T.func_attr({'global_symbol': _})": 2,
    "for i, k in T.grid(4, 8): ...": 1,
    "vi, vk = T.axis.remap('SR', [i, k])": 1,
    "T.exp(_)": 1,
    "tir.exp(A[...])": 1,
    "T.exp(_[_])": 0,
    "a + b * 0.1": 1,
    "x * 2": 2,
    "x * T.int64(2)": 1,
    "x * T.int64(_)": 1,
    "T.floordiv(_, 2)": 1,
    "max(-x, T.cast(_, 'float32'))": 1,
    "C[i] = C[i] + _": 1,
    "t = t + _": 1,
    "_[_] += _": 1,
    "_[_] -= _": 0,
    "_[_] = 0": 1,
    "t: T.let = _": 1,
    "for i in range(n): ...": 2,
    "for i in range(_, _): body": 3,
    "for i in T.serial(1, 3): ...": 1,
    "for i, k in T.grid(4, _): ...": 1,
    "for i in range(_):\n  for k in range(_): ...": 1,
    "for _ in T.vectorized(4): ...": 1,
    "T.vectorized(_)": 1,
    "T.parallel(...)": 0,
    "with T.sblock('sum'): ...": 1,
    "with T.sblock(_):\n  B[i] = T.max(_, _)": 1,
    "with T.sblock(_):\n  ...\n  with T.init(): ...\n  ...": 1,
    "with T.init(): ...": 1,
    "T.axis.reduce(8, _)": 1,
    "T.alloc_buffer(..., scope='shared')": 1,
    "_ = T.launch_thread('threadIdx.x', 4)": 1,
    "with T.launch_thread(_, _) as tx:\n  ...\n  _[tx] = _\n  ...": 1,
    "S[_] = _\nT.tvm_storage_sync(_)": 1,
    "T.tvm_storage_sync('shared')": 1,
    "if a < b: ...": 1,
    "if _: ...\nelse: _[_] = _": 0,
    "T.fork_only(_.data)": 1,
    "T.fork_only(1)": 0,
}


@pytest.mark.parametrize("pattern", COUNTS)
def test_counts(pattern):
    assert len(irdsl.find(pattern, MODEL)) == COUNTS[pattern]


def test_a_match():
    (match,) = irdsl.find("R.multiply(v, R.sigmoid(R.nn.conv2d(x, _, strides=s)))", MODEL)[:1]
    assert match.node.op.name == "relax.multiply"
    assert (match["v"].name, match["x"], match["s"]) == ("alias", MODEL["main"].params[0], (2, 2))
    assert (match.span.line, match.span.column) == (37, 17)
    assert irdsl.build("v + v", **match).op.name == "relax.add"
    with pytest.raises(KeyError, match="no hole 'y'"):
        match["y"]


def test_a_keyword_fixes_a_hole():
    first, second = MODEL["kernel"].params
    assert len(irdsl.find("X[...]", MODEL["kernel"], X=first)) == 1
    assert not irdsl.find("X[...]", MODEL["kernel"], X=second)
    with pytest.raises(TypeError, match="no hole 'Y'"):
        irdsl.find("X[...]", MODEL, Y=first)


def test_nested_calls_need_no_bindings():
    x = relax.Var("x", relax.TensorType([2], "float32"))
    assert irdsl.find("v * R.sigmoid(v)", x * relax.call("sigmoid", x))[0]["v"] is x


@pytest.mark.parametrize(
    ("pattern", "message", "column"),
    [
        ("R.add(x, ", "never closed", 6),
        ("R.exp(R.sigmod(_))", "did you mean 'R.sigmoid'", 7),
        ("R.nn.conv2d(_, _, stride=2)", "did you mean 'strides'", 19),
        ("R.add(x)", "missing", 1),
        ("T.exp(x, y)", "too many", 1),
        ("np.exp(x)", "no dialect has the prefix 'np'", 1),
        ("R.adx", "did you mean", 1),
        ("a is b", "cannot stand in a pattern", 1),
        ("x", "only a hole", 1),
        ("", "expected an expression", 1),
        ("R.concat([x for x in y])", "cannot stand in a pattern", 10),
    ],
)
def test_a_bad_pattern(pattern, message, column):
    with pytest.raises(irdsl.ParseError, match=message) as caught:
        irdsl.find(pattern, MODEL)
    assert caught.value.column == column
    assert "^" in str(caught.value)


def test_a_long_chain():
    total = x = tir.Var("x")
    for _ in range(5000):
        total = tir.Add(total, x)
    assert len(irdsl.find("a + a", total)) == 1


def test_a_run_that_fails_is_not_tried_from_each_start(function, monkeypatch):
    from irdsl.patterns.matcher import Matcher

    unit, tries, match = function(";".join(["A[0] = 1"] * 300)), [], Matcher.match
    monkeypatch.setattr(Matcher, "match", lambda *args: tries.append(1) or match(*args))
    assert not irdsl.find("_[_] = 1\n...\n_[_] = 1\n...\n_[_] = 2", unit)
    assert len(tries) < 300 * 40
