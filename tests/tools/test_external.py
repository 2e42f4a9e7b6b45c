"""Running a user's command on a script."""

import sys
import time
from pathlib import Path

import pytest

from irdsl.tools.console import UsageError
from irdsl.tools.external import KEPT_OUTPUT, Command


def python(code, *arguments, **options):
    return Command([sys.executable, "-Sc", f"import os, sys, time\n{code}", *arguments], **options)


def test_the_path_fills_each_placeholder_or_else_comes_last():
    show = "print(open(sys.argv[-1].removeprefix('--in=')).read(), len(sys.argv))"
    assert python(show).run("text").output.strip() == "text 2"
    assert python(show, "{}", "--in={}").run("text").output.strip() == "text 3"


def test_no_shell_reads_the_words():
    assert python("print(sys.argv[1])", "$HOME; *", "{}").run("").output.strip() == "$HOME; *"


def test_outcomes_come_in_order_and_the_files_are_removed():
    command = python("print(sys.argv[1]); sys.exit(int(open(sys.argv[1]).read()))")
    outcomes = command.run_all(["0", "3"])
    assert [it.succeeded for it in outcomes] == [True, False]
    assert str(outcomes[1]) == "exited with status 3"
    assert not any(Path(it.output.strip()).parent.exists() for it in outcomes)


def test_the_scripts_run_at_once(tmp_path):
    meet = "os.chdir(sys.argv[1]); os.mkdir(str(os.getpid()))\nwhile len(os.listdir()) < 2: pass"
    assert all(it.succeeded for it in python(meet, str(tmp_path), timeout=20).run_all(["", ""]))


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_a_timeout_ends_the_children_too(tmp_path):
    beat = tmp_path / "beat"
    code = "os.fork()\nwhile True: open(sys.argv[1], 'a').write('.'); time.sleep(0.01)"
    beat.touch()
    assert str(python(code, str(beat), timeout=0.5).run("")) == "ran out of time"
    time.sleep(0.05)
    beats = beat.read_text()
    time.sleep(0.1)
    assert beat.read_text() == beats


def test_only_the_end_of_the_output_is_kept():
    output = python("print('x' * 10**6, end='end')").run("").output
    assert (len(output), output[-3:]) == (KEPT_OUTPUT, "end")


@pytest.mark.parametrize(
    ("words", "message"),
    [([], "empty"), (["no-such-program"], "cannot run"), (["grep x {}"], "leave out the quotes")],
)
def test_a_command_that_cannot_start(words, message):
    with pytest.raises(UsageError, match=message):
        Command(words).run("")
