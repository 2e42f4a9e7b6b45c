import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import irdsl

SAMPLE = '''\
metadata = load("""{
  \\"inside\\": 1
}""")
@I.ir_module
class Module:
    def main(x: R.Tensor((1,), "text")):  # note
        y = R.nn.relu(x) + R.nn.unknown + other.R.add
        with T.sblock("unclosed
        return T.float16(1.5e-3) and True
'''
# A word of the sample, the start of its TextMate scope, and its Vim group.
EXPECTED = [
    ("inside", "string.quoted.triple", "tvmscriptString"),
    ("ir_module", "entity.name.function.decorator", "tvmscriptDecorator"),
    ("Module", "entity.name.type.class", "tvmscriptDefinition"),
    ("main", "entity.name.function", "tvmscriptDefinition"),
    ("Tensor", "support.type", "tvmscriptType"),
    ("text", "string.quoted", "tvmscriptString"),
    ("note", "comment.line", "tvmscriptComment"),
    ("relu", "support.function", "tvmscriptOperator"),
    ("unknown", "source", ""),
    ("add", "source", ""),
    ("sblock", "keyword.other", "tvmscriptForm"),
    ("return", "keyword.control", "tvmscriptStatement"),
    ("float16", "support.type", "tvmscriptType"),
    ("e-3", "constant.numeric", "tvmscriptNumber"),
    ("True", "constant.language", "tvmscriptConstant"),
]


def place(word):
    lines = SAMPLE[: SAMPLE.index(word)].split("\n")
    return len(lines) - 1, len(lines[-1])


def run(*command, **options):
    options = {"capture_output": True, "text": True, "timeout": 120, "input": "", **options}
    done = subprocess.run(command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_word_lists_are_fresh(editors):
    # In a process of its own, since other tests declare operators.
    assert run(sys.executable, editors / "generate.py", "--check") == ""


def test_extension_has_the_version_of_irdsl(editors):
    assert json.loads((editors / "vscode/package.json").read_text())["version"] == irdsl.__version__


def test_textmate(editors, program, node_modules):
    script = Path(__file__).with_name("textmate.js")
    grammar = editors / "vscode/tvmscript.tmLanguage.json"
    environment = {**os.environ, "NODE_PATH": str(node_modules)}
    lines = json.loads(run(program("node"), script, grammar, input=SAMPLE, env=environment))
    for word, expected, _ in EXPECTED:
        line, column = place(word)
        (scope,) = [scope for start, end, scope in lines[line] if start <= column < end]
        assert scope.startswith(expected), word


@pytest.mark.parametrize("name", ["vim", "nvim"])
def test_vim(name, editors, program, tmp_path):
    if name == "vim" and not shutil.which(name):
        pytest.skip("needs vim")
    (tmp_path / "sample.tvms").write_text(SAMPLE)
    places = [[line + 1, column + 1] for line, column in (place(row[0]) for row in EXPECTED)]
    (tmp_path / "test.vim").write_text(f"""
        let &runtimepath = '{editors / "vim"},' . &runtimepath
        filetype plugin indent on
        syntax on
        edit sample.tvms
        let groups = map({places}, 'synIDattr(synID(v:val[0], v:val[1], 1), "name")')
        call writefile([&filetype, &commentstring] + groups, "found")
        quit!
    """)
    run(
        program(name), "-N", "-n", "-u", "NONE", "-i", "NONE", "-es", "-S", "test.vim", cwd=tmp_path
    )
    found = (tmp_path / "found").read_text().splitlines()
    assert found == ["tvmscript", "# %s", *(row[2] for row in EXPECTED)]


def test_extension_builds(editors, program, node_modules, tmp_path):
    folder = tmp_path / "vscode"
    shutil.copytree(editors / "vscode", folder, ignore=shutil.ignore_patterns("node_modules"))
    (folder / "node_modules").symlink_to(node_modules)
    run(program("npm"), "run", "package", cwd=folder)
    with zipfile.ZipFile(folder / f"irdsl-{irdsl.__version__}.vsix") as archive:
        manifest = json.loads(archive.read("extension/package.json"))
        contributes = manifest["contributes"]
        grammar, language = contributes["grammars"][0], contributes["languages"][0]
        for path in (manifest["main"], grammar["path"], language["configuration"]):
            assert archive.read(f"extension/{path.removeprefix('./')}")
