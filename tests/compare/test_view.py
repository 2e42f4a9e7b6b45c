"""How many changes are shown together, in the terminal and on the page."""

import random
import re
from pathlib import Path

import pytest

import irdsl
from irdsl.compare.hunks import Style
from irdsl.compare.view import listings, render
from irdsl.tools import page

GOLDENS = sorted((Path(__file__).parent.parent / "goldens").glob("*.tvms"))
HEAD = '@T.prim_func\ndef f(A: T.Buffer((99,), "int32")):'


def kernel(*lines, head=HEAD):
    return "\n    ".join([head, *lines]) + "\n"


def changes(left, right):
    return irdsl.diff(irdsl.parse(left, "left"), irdsl.parse(right, "right"), map_free_vars=True)


def rows(left, right, **style):
    """The sign and the code of each line that the diff shows."""
    shown = render(changes(left, right), Style(**style))
    return [f"{sign}{code}" for sign, code in re.findall(r"(?m)^  (.) +\d+ \| (.*)", shown)]


STORES = [f"A[{n}] = {n}" for n in range(30)]


def edited(replacements):
    return kernel(*(replacements.get(n, line) for n, line in enumerate(STORES)))


def test_neighbours_share_a_hunk_and_no_changed_line_is_context():
    other = edited({4: "A[4] = 40", 5: "A[5] = 50", 7: "A[7] = 70", 20: "A[20] = 0"})
    assert rows(edited({}), other) == [
        *(" A[3] = 3", "-A[4] = 4", "+A[4] = 40", "-A[5] = 5", "+A[5] = 50"),
        *(" A[6] = 6", "-A[7] = 7", "+A[7] = 70", " A[8] = 8"),
        *(" A[19] = 19", "-A[20] = 20", "+A[20] = 0", " A[21] = 21"),
    ]


def test_each_file_and_function_is_named_once():
    def module(*bodies):
        functions = "".join(it.replace("def f", f"def kernel{n}") for n, it in enumerate(bodies))
        return "@I.ir_module\nclass Module:\n    " + functions.replace("\n", "\n    ").rstrip()

    other = edited({10: "A[10] = 0", 20: "A[20] = 0"})
    shown = render(changes(module(edited({}), edited({})), module(other, other)), Style())
    assert [shown.count(it) for it in ("left", "right", "kernel0", "kernel1")] == [1, 1, 1, 1]


def test_a_line_that_gains_a_parameter_is_changed_on_both_sides():
    other = kernel(*STORES, head=HEAD.replace("):", ", n: T.int32):"))
    assert [row[:4] for row in rows(edited({}), other, context=0)] == ["-def", "+def"]


def test_a_statement_that_comes_with_a_new_loop_is_shown():
    other = edited({9: "for i in range(2):\n        A[i] = A[50]\n        A[9] = 9"})
    assert rows(edited({}), other, context=0) == ["+for i in range(2):", "+    A[i] = A[50]"]


def test_a_line_that_follows_from_a_change_is_told_apart():
    head = '@R.function\ndef f(x: R.Tensor((4,), "float32")):'
    rest = ["b = R.sin(a)", "c = R.cos(b)", "d = R.exp(c)", "return d"]
    left = kernel("a = R.exp(x)", *rest, head=head)
    right = kernel("a = R.exp(x)", "z = R.log(a)", "b = R.sin(z)", *rest[1:], head=head)
    assert rows(left, right) == [" a = R.exp(x)", "+z = R.log(a)", "~b = R.sin(z)"]


def test_a_rewritten_body_is_shown_as_two_blocks():
    left = kernel(*(f"if A[{n}] > 0:\n        A[{n}] = 0" for n in range(6)))
    right = kernel(*(f"for i in range({n + 2}):\n        T.evaluate(i)" for n in range(6)))
    assert "".join(row[0] for row in rows(left, right, context=0)) == "-" * 12 + "+" * 12


def test_a_change_inside_a_macro_is_shown_there():
    def text(value):
        return f"@T.inline\ndef put(A):\n    A[0] = {value}\n\n{kernel('put(A)', *STORES)}"

    assert rows(text(1), text(2), context=0) == ["-A[0] = 1", "+A[0] = 2"]


def test_the_sides_may_be_laid_out_differently():
    wrapped = edited({8: "# a comment\n    A[8] = (\n        80\n    )"})
    assert rows(edited({}), wrapped, context=0) == ["-A[8] = 8", "+A[8] = (", "+    80", "+)"]


def test_many_changed_keys_make_one_pair_of_lines():
    def text(offset):
        entries = ", ".join(f'"key{n}": {n + offset}' for n in range(2000))
        return kernel(f"T.func_attr({{{entries}}})", *STORES)

    assert [row[0] for row in rows(text(0), text(1), context=0)] == ["-", "+"]
    last = changes(text(0), text(1))[-1]
    assert text(0).split("\n")[2][last.left.column - 1 :].startswith("999, ")


def pairs_of_texts():
    generator = random.Random(0)
    texts = [path.read_text(encoding="utf-8") for path in GOLDENS]
    yield kernel("A[0] = 1"), kernel("A[0] = 2")
    yield from ((one, other) for one in texts for other in texts if one is not other)
    for text in texts * 6:
        yield text, re.sub(r"\b\d+\b", lambda it: generator.choice([it[0]] * 9 + ["2"]), text)


def test_no_diff_is_longer_than_its_inputs_and_no_line_is_listed_twice():
    compared = 0
    for left, right in pairs_of_texts():
        try:
            found = changes(left, right)
        except irdsl.ParseError:
            continue
        compared += 1
        assert render(found, Style(context=3)).count("\n") <= (left + right).count("\n")
        for listing, *_ in listings(found):
            for side in (0, 1):
                lines = [row[side] for block in listing.blocks for row in block.rows]
                numbers = [line.number for line in lines if line]
                assert not numbers or numbers == list(range(numbers[0], numbers[-1] + 1))
    assert compared > 25


@pytest.mark.parametrize("stage", ["legalized", "scheduled", "lowered"])
def test_a_model_at_two_stages(shared, stage):
    folder = shared / "corpus" / "models" / "0.27"
    left, right = ((folder / f"llama.{it}.tvms").read_text() for it in ("fused", stage))
    shown = render(changes(left, right), Style())
    assert shown.count("\n") <= (left + right).count("\n")
    assert re.search(r"\n\d+ changes in \d+ functions\n$", shown)


def test_the_page_has_whole_functions_with_colour_and_folds():
    html = page.page("title", [page.section(changes(edited({}), edited({15: "A[15] = 0"})))])
    assert re.findall(r'href="#(.*?)"', html) == re.findall(r' id="(.*?)"', html) == ["s1-1"]
    assert html.count('<div class="row"') == 2 + len(STORES)
    assert re.findall(r"(\d+) lines with no change", html) == ["11", "11"]
    assert '<span class="k">def</span> <span class="f">f</span>' in html
    assert '<span class="m"><del>15</del></span>' in html
