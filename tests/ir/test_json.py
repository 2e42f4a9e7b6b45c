import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import irdsl
from irdsl import tir

HERE = Path(__file__).parent
GOLDENS = sorted((HERE.parent / "goldens").glob("*.tvms"))
EXPORT = (HERE / "export_v1.json").read_text()


@pytest.mark.parametrize("path", GOLDENS, ids=lambda path: path.stem)
def test_json_holds_the_whole_unit(path):
    unit = irdsl.load(path)
    again = irdsl.from_json(irdsl.to_json(unit))
    assert irdsl.structural_equal(again, unit, map_free_vars=True)
    assert again.script() == unit.script()


def test_an_export_of_version_1_still_opens():
    assert irdsl.structural_equal(irdsl.from_json(EXPORT), irdsl.load(HERE / "export_v1.tvms"))


def test_it_is_strict_json_whatever_the_numbers():
    text = irdsl.to_json(tir.Add(float("nan"), float("-inf")))
    assert json.loads(text, parse_constant=pytest.fail)["version"] == 1
    assert irdsl.from_json(text).b.value == float("-inf")


def document(*nodes, version=1):
    rows = [{"type": key, "fields": fields} for key, fields in nodes]
    return json.dumps({"format": "irdsl", "version": version, "nodes": rows})


ONE = ("ir.IntImm", {"dtype": "int32", "value": 1})
DOUBLING = [("tirx.Add", {"a": {"node": n}, "b": {"node": n}}) for n in range(64)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": ', "broken JSON"),
        ("[" * 100_000, "nested too deeply"),
        ("{}", "did not write it"),
        (document(ONE, version=99), "version is 99"),
        (document(("no.Such", {})), "unknown node type"),
        (document(("tirx.Not", {"a": {"node": 0}})), "earlier node"),
        (document(ONE, ("tirx.Not", {"a": {"node": 0}})), "node 1: .* must be a bool"),
        (document(ONE, *DOUBLING), "vastly larger"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_json_is_refused(text, message):
    with pytest.raises(irdsl.ParseError, match=message):
        irdsl.from_json(text)


@given(st.data())
def test_a_mutated_export_is_read_or_refused(data):
    table = json.loads(EXPORT)
    fields = data.draw(st.sampled_from([row["fields"] for row in table["nodes"] if row["fields"]]))
    others = [value for row in table["nodes"] for value in row["fields"].values()]
    fields[data.draw(st.sampled_from(sorted(fields)))] = data.draw(st.sampled_from(others))
    try:
        node = irdsl.from_json(json.dumps(table))
    except irdsl.ParseError as error:
        assert "no valid IR" in str(error)
    else:
        assert irdsl.structural_equal(node, irdsl.from_json(irdsl.to_json(node)), True)
