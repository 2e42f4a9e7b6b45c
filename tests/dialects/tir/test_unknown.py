"""A fork's scopes, loops and buffers are kept, and a typo of one of TVM's is an error."""

from textwrap import indent

import pytest

import irdsl
from irdsl.sources.units.report import check_text

HEADER = '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((4, 4), "float32")):\n'


def kernel(body):
    return HEADER + indent(body, "    ") + "\n"


@pytest.mark.parametrize(
    "body",
    [
        'with T.dma_queue(2, "in") as queue:\n    A[queue, 0] = T.float32(0.0)',
        "with T.Launch(4, 4, threads=32) as (x, y):\n    A[x, y] = T.float32(0.0)",
        "with T.critical():\n    A[0, 0] = T.float32(0.0)",
        "for k in T.Staged(4, stages=2):\n    A[k, 0] = T.float32(0.0)",
        'tile = T.sram([2, 2], "float16")\nA[0, 0] = T.Cast("float32", tile[1, 1])',
        "tile = T.alloc_tile([2, 2])\ntile[0, 1] = A[0, 0]",
        'with T.scratch([2], "float32") as tile:\n    A[0, 0] = tile[1]',
    ],
)
@pytest.mark.parametrize("version", ["0.27", "0.23"])
def test_a_forks_statement_is_kept_with_a_warning(body, version):
    text = kernel(body).replace("(s_tir=True)", "" if version == "0.23" else "(s_tir=True)")
    function = irdsl.parse(text, version=version)
    assert function.script().endswith(kernel(body))
    assert irdsl.structural_equal(irdsl.from_json(irdsl.to_json(function)), function)
    assert [it.code for it in irdsl.check(function)] == ["unknown-operator"]


def test_a_forks_variable_stays_out_of_an_inferred_region():
    body = 'for i in range(2):\n with T.sblock("b"):\n  for k in T.Staged(4):\n   A[k, 1] = 0.0'
    assert "T.writes(A[0:4, 1])" in irdsl.parse(kernel(body)).script()


@pytest.mark.parametrize(
    ("body", "meant"),
    [
        ("for i, j in T.gird(4, 4):\n    A[i, j] = 0.0", "T.grid"),
        ("for i in T.paralel(4):\n    A[i, i] = 0.0", "T.parallel"),
        ('with T.sblok("b"):\n    A[0, 0] = 0.0', "T.sblock"),
        ('with T.sblock("b"):\n    v = T.axis.spacial(4, 0)\n    A[v, v] = 0.0', "T.axis.spatial"),
        ('B = T.aloc_buffer((2, 2), "float32")\nB[0, 0] = A[0, 0]', "T.alloc_buffer"),
    ],
)
def test_a_typo_gives_one_error_with_a_suggestion(body, meant):
    [finding] = check_text(kernel(body), "typo.tvms")
    assert finding.severity == "error"
    assert f"did you mean '{meant}'" in finding.message
