import pytest

from irdsl.tools.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs `irdsl` in a new folder, after writing some files there. Gives status, out and err."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, files=()):
        for name, text in dict(files).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        return main(list(map(str, arguments))), *capsys.readouterr()

    return run
