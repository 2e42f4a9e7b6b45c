"""A reading that reuses functions must agree with a full one."""

import random
import re
from pathlib import Path

import pytest

import irdsl
from irdsl.api import read
from irdsl.ir.span import Source
from irdsl.reuse import MOST_SOURCES, reread
from irdsl.sources.units.findings import check_reading
from irdsl.verify.units import in_order

MODULE = """\
@I.ir_module
class Module:
    I.module_global_infos({"vdevice": [I.vdevice("llvm")]})
    outside = R.ExternFunc("outside")

    @T.inline
    def put(buffer, i):
        buffer[i] = T.float32(7)

    @T.prim_func
    def fill(A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32")):
        for i in range(4):
            put(B, i)

    @T.prim_func
    def address(p: T.handle) -> T.handle:
        return p

    @T.prim_func
    def double(n: T.int64) -> T.int64:
        return n * 2

    @T.prim_func
    def host(q: T.handle):
        T.evaluate(Module.address(q))

    @R.function
    def early(x: R.Tensor((4,), "float32", "llvm")):
        unused = R.sin(x)
        y = R.exp(x)
        return y

    @R.function
    def main(x: R.Tensor((4,), "float32", "llvm"), z: R.Tensor((4,), "float32")):
        a = Module.early(x)
        b = Module.late(x)
        c = R.call_tir(Module.fill, (z,), out_ty=R.Tensor((4,), "float32"))
        d = Module.double(R.prim_value(3))
        return (a, b, c, d)

    @R.function
    def late(x: R.Tensor((4,), "float32", "llvm")):
        y = R.log(x)
        return y
"""
OLD = """\
# from tvm.script import tir as T
@I.ir_module
class Module:
    @T.prim_func
    def kernel(A: T.Buffer((4,), "int64"), B: T.Buffer((4,), "int64"), n: T.int64):
        B[0] = A[1] + n

    @T.prim_func
    def other():
        T.evaluate(2)

    @R.function
    def main(x: R.Tensor((4,), "int64")):
        y = R.call_tir(Module.kernel, (x,), R.Tensor((4,), "int64"), tir_vars=R.shape([3]))
        return y
"""
GOLDENS = [path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("goldens/*.tvms"))]


def agreeing(text, previous, recover=True):
    source = Source(text)
    revision = reread(source, previous, recover=recover)
    whole = read(source, recover=recover)
    assert list(map(str, revision.reading.errors)) == list(map(str, whole.errors)), text
    assert list(map(str, revision.findings())) == list(map(str, in_order(check_reading(whole)))), (
        text
    )
    for ours, theirs in zip(revision.reading.units, whole.units, strict=True):
        assert irdsl.structural_equal(ours.node, theirs.node, map_free_vars=True), text
    for name, function in revision.module.functions.items():
        assert revision.relocated(function.span) == whole.units[0].node[name].span
    return revision


ALL = {"fill", "address", "double", "host", "early", "main", "late"}


@pytest.mark.parametrize(
    ("old", "new", "fresh"),
    [
        ("range(4)", "range(\n\n            3)", {"fill"}),
        ("n * 2", "n * 3", {"double"}),
        ("put(B, i)", "put(B, i)\n            B[typo] = A[i]", {"fill"}),
        (
            "return n * 2",
            'T.call_extern("int32", "f")\n        return n',
            {"double", "main", "late"},
        ),
        ("B: T.Buffer((4,)", "B: T.Buffer((5,)", {"fill", "main", "late"}),
        ("R.exp(x)", "R.abs(x)", {"early"}),
        ("R.exp(x)", "R.sum(x)", {"early", "main", "late"}),
        ("R.log(x)", "R.abs(x)", {"main", "late"}),
        ("(a, b, c, d)", "(b, a, c, d)", {"main", "late"}),
        ("address(q))", "address(q) )", {"host", "address"}),
        ("def early", "def renamed", {"renamed", "main", "late"}),
        ("T.float32(7)", "T.float32(8)", ALL),
        ('"llvm")]', '"cuda"), I.vdevice("llvm")]', ALL),
    ],
)
def test_only_what_an_edit_reaches_is_read(old, new, fresh):
    assert old in MODULE
    first = agreeing(MODULE, None)
    assert first.reading.errors == []
    second = agreeing(MODULE.replace(old, new), first)
    assert second.fresh - {"outside"} == fresh
    assert all(
        second.module[name] is first.module[name]
        for name in second.module.functions.keys() - second.fresh
    )
    agreeing(MODULE, second)


@pytest.mark.parametrize(
    ("old", "new", "fresh"),
    [
        ("evaluate(2)", "evaluate(3)", {"other"}),
        ("A[1]", "A[2]", {"kernel", "main"}),
        (", tir_vars=R.shape([3])", "", {"kernel", "main"}),
    ],
)
def test_a_kernel_and_the_call_that_reorders_its_parameters(old, new, fresh):
    assert agreeing(OLD.replace(old, new), agreeing(OLD, None)).fresh == fresh


def test_a_call_that_a_macro_hides():
    text = MODULE.replace("= T.float32(7)", "= T.Cast('float32', Module.double(1))")
    agreeing(text.replace("-> T.int64", "-> T.int32"), agreeing(text, None))


def test_without_recovery_the_first_error_is_raised():
    with pytest.raises(irdsl.ParseError, match="nowhere"):
        reread(Source(MODULE.replace("R.exp(x)", "R.exp(nowhere)")), reread(Source(MODULE)))


def test_only_a_few_old_texts_stay_alive():
    def text(edited):
        kernel = "    @T.prim_func\n    def f{}():\n        T.evaluate({})\n"
        return "@I.ir_module\nclass M:\n" + "".join(
            kernel.format(n, int(n < edited)) for n in range(60)
        )

    revision = None
    for edited in range(50):
        revision = reread(Source(text(edited)), revision)
    assert len({it.span.source for it in revision.module.functions.values()}) <= MOST_SOURCES + 1
    assert len(revision.fresh) < 10


def edited_at_random(text, generator):
    """A text with one word, mark, line or function changed."""
    patterns = [r"\w+|\n|[^\s\w]", r"(?<=[ (.])[a-z]\w*", r"\b\d+\b", r".*\n", r"(?s)    @.*?\n\n"]
    pieces = list(re.finditer(generator.choice(patterns), text)) or [re.match(".", text, re.S)]
    old, other = generator.choice(pieces), generator.choice(pieces)[0]
    rare = ["\n" + old[0], " " + old[0], generator.choice(["(", ")", '"', '"""', "\\", "#"])]
    new = generator.choice([other, other, other, "", other + old[0], *rare])
    return text[: old.start()] + new + text[old.end() :]


@pytest.mark.parametrize("seed", range(3))
def test_random_edits(seed):
    generator, reused = random.Random(seed), 0
    for original in (MODULE, MODULE, OLD, generator.choice(GOLDENS)):
        text, revision = original, None
        for _ in range(40):
            revision = agreeing(text, revision)
            reused += len(revision.module.functions) - len(revision.fresh)
            text = edited_at_random(text, generator) if generator.random() < 0.7 else original
    assert reused > 100
