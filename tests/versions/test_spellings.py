"""Each case of the two data files is one program, as several versions print it."""

import re
from pathlib import Path

import pytest

import irdsl


def cases(name):
    found = []
    for case in re.split(r"(?m)^## ", (Path(__file__).parent / name).read_text())[1:]:
        title, *parts = re.split(r"(?m)^-- (.*)\n", case)
        prints = list(zip(parts[::2], parts[1::2], strict=True))
        found.append(pytest.param(prints, id=title.strip()))
    return found


def code(text):
    return [line for line in text.splitlines() if line.strip()[:1] not in ("", "#")]


@pytest.mark.parametrize("prints", cases("spellings.txt"))
def test_all_versions_read_into_the_same_nodes(prints):
    first, *others = (irdsl.parse(text, version=version) for version, text in prints)
    for other in others:
        irdsl.assert_structural_equal(first, other)
        assert [it for it in irdsl.check(other) if it.severity == "error"] == []


@pytest.mark.parametrize("prints", cases("spellings.txt"))
def test_the_first_converts_to_each_version(prints):
    unit = irdsl.parse(prints[0][1], version=prints[0][0])
    for version, text in prints:
        assert code(unit.script(target=version)) == code(text)


@pytest.mark.parametrize("prints", cases("legacy.txt"))
def test_old_constructs_survive_the_default_print(prints):
    version, text = prints[0]
    unit = irdsl.parse(text, version=version)
    assert code(unit.script(target=version)) == code(text)
    irdsl.assert_structural_equal(unit, irdsl.parse(unit.script()))
    irdsl.assert_structural_equal(unit, irdsl.from_json(irdsl.to_json(unit)))


@pytest.mark.parametrize("prints", cases("legacy.txt"))
def test_old_constructs_are_converted_or_refused(prints):
    (version, text), (outcome, converted) = prints
    unit = irdsl.parse(text, version=version)
    if refused := re.fullmatch(r"(\S+) refuses (.*) on line (\d+)", outcome):
        with pytest.raises(irdsl.ParseError) as raised:
            unit.script(target=refused[1])
        assert raised.value.message == f"TVM {refused[1]} cannot express {refused[2]}"
        assert raised.value.line == int(refused[3])
    else:
        assert code(unit.script(target=outcome)) == code(converted)
        assert not irdsl.structural_equal(unit, irdsl.parse(converted))
