"""Spellings that irdsl reads, and that `check` says TVM would refuse."""

import pytest

import irdsl
from irdsl.sources.units.report import check_text

KERNEL = '@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((4,), "float32")):\n    A[0] = {}\n'
GRAPH = '@R.function\ndef f(a: R.Tensor((4, 4), "float32")):\n    return {}\n'


@pytest.mark.parametrize(
    ("template", "refused", "accepted"),
    [
        (KERNEL, "max(A[1], A[2])", "T.max(A[1], A[2])"),
        (KERNEL, "min([A[1], 2.0])", "T.min(A[1], min(2.0, 3.0))"),
        (GRAPH, "a @ a", "R.matmul(a, a)"),
        (GRAPH, "a == a", "R.equal(a, a)"),
    ],
)
def test_it_is_read_with_a_warning_that_names_the_accepted_spelling(template, refused, accepted):
    texts = template.format(refused), template.format(accepted)
    irdsl.assert_structural_equal(*map(irdsl.parse, texts))
    [finding], others = (check_text(text, "a.tvms") for text in texts)
    assert (finding.severity, finding.code, finding.line) == ("warning", "refused-spelling", 3)
    assert accepted.partition("(")[0] in finding.message
    assert others == []
