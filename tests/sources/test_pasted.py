"""However a dump was saved or pasted, it gives the same tree, and positions in the file."""

import io
import re

import pytest

from irdsl.ir.errors import ParseError
from irdsl.ir.span import Source, Span
from irdsl.sources.text.passages import find_passages
from irdsl.sources.text.pasted import clean, decode, decode_lines
from irdsl.syntax.parser import parse_tree
from irdsl.syntax.walk import walk

HEADER = """\
# from typing import TypeVar
# from tvm.script import ir as I
# from tvm.script import relax as R

"""
BODY = '''\
n = TypeVar("n")
metadata = load("""{
  \\"nodes\\": [],
no code here
}""")
@I.ir_module
class Module:  # one function
    @R.function
    def main(
        x: R.Tensor((n, 2), "float32"),
    ):
        R.func_attr({"note": "é\xa0\u201cz\u201d"})

        y = R.add(x, x)
        return marked
'''
DUMP = HEADER + BODY


def each(form, text=DUMP):
    return "".join(form.format(n=n, line=line) + "\n" for n, line in enumerate(text.split("\n"), 1))


PASTED = {
    "crlf": DUMP.replace("\n", "\r\n"),
    "cr": DUMP.replace("\n", "\r"),
    "bom": "\ufeff" + DUMP,
    "tabs": DUMP.replace("    ", "\t"),
    "no-break spaces": DUMP.replace("    ", "\xa0" * 4).replace(" = ", "\xa0= "),
    "curly quotes": DUMP.replace('"float32"', "\u201cfloat32\u201d"),
    "no last line end": DUMP.rstrip(),
    "no header": BODY,
    "indented": each("    {line}"),
    "indented but for the first line": each("    {line}").lstrip(),
    "the same, with no header": each("    {line}", BODY).lstrip(),
    "colours": re.sub(r"\b(def|class)\b", "\x1b[32;01m\\1\x1b[39;00m", DUMP),
    "line numbers": each("{n:2} {line}"),
    "cat -n": each("{n:6}\t{line}"),
    "grep -n": each("dump.py:{n}:{line}"),
    "gutter": each("{n:3} | {line}", BODY),
    "pytest": "E   ValueError: they differ\n" + each("E   {line}") + "1 failed in 0.1s\n",
    "quoted mail": each("> {line}").replace("> \n", ">\n"),
    "added in a diff": "@@ -0,0 +1 @@\n" + each("+{line}"),
    "time stamps": each("2026-01-02T10:00:{n:02}.5Z {line}"),
    "worker": each("(Worker pid=123) {line}", BODY),
    "first line of a message": f"[10:00:01] pass.cc:12: Info: {DUMP}done\n",
    "after an equals sign": f"mod = {DUMP}",
    "fence": f"It fails here:\n\n```python\n{DUMP}```\n\nAny idea?\n",
    "fence in a list": "1. Take\n\n" + each("   {line}", f"```\n{BODY}```"),
    "log": f"step=3 loss=0.2\nlr = 0.1\n{DUMP}time = 5 ms\nsaved(3)\nDone in 3 s\n",
    "traceback": DUMP + 'Traceback:\n  File "a.py", line 1\n    mod = run(mod)\nError: no\n',
    "underlined": DUMP.replace("R.add(x, x)\n", "R.add(x, x)\n            ^^^^^\n"),
    "notebook": f"Out[3]: \n{DUMP}build(mod) took 3 s\n",
    "interpreter": f">>> print(mod)\n{DUMP}>>> \n",
}


def statements(source):
    return repr(parse_tree(source).body)


@pytest.mark.parametrize("name", PASTED)
def test_pasted_text_gives_the_clean_tree_and_true_positions(name):
    source = clean(PASTED[name], "pasted")
    assert statements(source) == statements(Source(DUMP))
    [marked] = [tree for tree in walk(parse_tree(source)) if getattr(tree, "id", "") == "marked"]
    span = Span(source, marked.start, marked.end)
    assert PASTED[name].splitlines()[span.line - 1][span.column - 1 :] == "marked"


FUNCTION = "@T.prim_func\ndef f(A: T.handle):\n    A[0] = N\n    A[1] = 2\n"


@pytest.mark.parametrize(
    "text",
    [
        "@T.prim_func\n" + each("    {line}", FUNCTION.partition("\n")[2]),
        f"INFO:root:lowered:   {FUNCTION}",
        ">>> " + each("... {line}", FUNCTION)[4:],
        f"Decorate it with @T.prim_func\nlike this:\n{FUNCTION}",
    ],
)
def test_a_function_with_no_header(text):
    assert statements(clean(text)) == statements(Source(FUNCTION))


@pytest.mark.parametrize("form", ["{line}", "{n:3} {line}", "    {line}"])
@pytest.mark.parametrize("before", ["", "log line\nlr = 0.1\n"])
def test_a_lone_functions_metadata_comes_before_its_header(before, form):
    dump = f'metadata = tvm.ir.load_json("""{{\n}}""")\n{HEADER}{FUNCTION}'
    [passage] = find_passages((before + each(form, dump)).split("\n"))
    assert statements(passage.source) == statements(Source(dump))


def test_a_constant_among_log_lines_is_kept_if_it_is_used():
    text = f"The kernel:\nN = 4\nM = 5\n{FUNCTION}"
    assert statements(clean(text)) == statements(Source(f"N = 4\n{FUNCTION}"))


@pytest.mark.parametrize(
    "code",
    [
        '"""Some\nprose here."""\nopen("f", "w")',
        "first, *rest = 2, 3, 4",
        "(a, b), [c] = x",
        "a, = x",
        "N //= 2",
        "N: tuple[int, int] = 1, 2",
        "if N > 2: M = 1",
        "sizes = [\n1,\n]",
    ],
)
def test_code_without_log_lines_loses_nothing(code):
    assert clean(f"{code}\n{FUNCTION}").text == f"{code}\n{FUNCTION}"


@pytest.mark.parametrize("line", ["[10:00:01] another thread", "A[2] = = 3", "oops", "x = 1"])
def test_a_stray_line_inside_a_unit_is_an_error(line):
    text = "log line\n" + FUNCTION.replace("    A[1]", f"{line}\n    A[1]")
    with pytest.raises(ParseError) as raised:
        parse_tree(clean(text))
    assert raised.value.line in (5, 6)


@pytest.mark.parametrize("head", ["@I.ir_moduleclass M:", "@I.ir_module\nclass 1:", "class M N:"])
def test_a_module_with_a_broken_head_is_not_taken_for_its_function(head):
    with pytest.raises(ParseError):
        parse_tree(clean(f"log line\n{head}\n{each('    {line}', FUNCTION)}"))


def test_a_last_statement_at_the_margin_is_not_a_log_line():
    assert "A[2] = 3" in clean(f"log line\n{FUNCTION}A[2] = 3\n").text


@pytest.mark.parametrize(
    ("text", "message"),
    [("Dear all,\nnothing here.\n", "found no TVMScript"), (repr(DUMP), r"print\(\) it first")],
)
def test_text_that_holds_no_ir(text, message):
    with pytest.raises(ParseError, match=message):
        clean(text, "notes.txt")


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]
)
def test_encodings(encoding):
    data = DUMP.encode(encoding)
    assert decode(data, "f") == DUMP
    assert "".join(decode_lines(io.BufferedReader(io.BytesIO(data)), "f")) == DUMP


def test_a_bad_byte_matters_only_in_the_ir():
    text = decode(b"caf\xe9 opens\n" + FUNCTION.encode() + b"# \xff\n", "f")
    assert statements(clean(text)) == statements(Source(FUNCTION))


@pytest.mark.parametrize("data", [b"\x7fELF\x02\x01\0\0", b"\xff\xfea\0b", bytes(64)])
def test_binary_data(data):
    with pytest.raises(ParseError, match=r"a\.out:1:1: error: this is binary data"):
        clean(decode(data, "a.out"), "a.out")


def test_a_log_streams_and_survives_dumps_that_are_cut_off():
    dumps = [DUMP, DUMP[: DUMP.index("no code")], DUMP[: DUMP.index("x: R")], DUMP]
    lines = iter("".join(f"\nAfter pass {n}\n{d}" for n, d in enumerate(dumps * 50)).split("\n"))
    passages = find_passages(lines)
    first = next(passages)
    assert (first.preface, first.source.first_line) == (("After pass 0",), 3)
    assert next(lines, None) is not None
    assert [next(passages).preface[-1][-1] for _ in range(3)] == ["1", "2", "3"]


def test_a_json_export_is_named_where_a_script_is_needed(run):
    export = run("print", "--json", "a.tvms", files={"a.tvms": "@T.prim_func\ndef f(): pass"})[1]
    files = {"a.json": export}
    assert "this is a JSON export" in run("check", "a.json", files=files)[1]
