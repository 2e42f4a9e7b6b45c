import sys

import pytest
from _pytest.pytester import SysModulesSnapshot

HEAD = """
import irdsl, pytest
def kernel(value, name="A"):
    return f"@T.prim_func\\ndef f({name}: T.Buffer((4,), 'int32')):\\n    {name}[0] = {value}\\n"
"""


@pytest.fixture(autouse=True)
def _keep_irdsl_loaded(monkeypatch):
    """pytester unloads what a run imported, but a node class must not be declared twice."""
    restore = SysModulesSnapshot.restore

    def keeping(snapshot):
        packages = ("irdsl", "numpy", "ml_dtypes")
        kept = {name: it for name, it in sys.modules.items() if name.startswith(packages)}
        restore(snapshot)
        sys.modules.update(kept)

    monkeypatch.setattr(SysModulesSnapshot, "restore", keeping)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # a test file may change within a second


@pytest.fixture
def rerun(pytester):
    quiet = "-p", "no:cacheprovider", "-p", "no:hypothesispytest"
    return lambda *options: pytester.runpytest(*quiet, *options)


@pytest.fixture
def suite(pytester, rerun):
    def run(tests, *options):
        pytester.makepyfile(test_ir=HEAD + tests)
        return rerun(*options)

    return run


@pytest.fixture
def fake_tvm(pytester):
    """A package whose decorators and assertion behave like TVM's, as far as the plugin can tell."""
    pytester.syspathinsert()
    pytester.makepyfile(
        **{
            "tvm/__init__": "from . import ir\n__version__ = '0.27.0'",
            "tvm/ir": """
                def assert_structural_equal(lhs, rhs, map_free_vars=False):
                    if lhs.script() != rhs.script():
                        raise ValueError("StructuralEqual check failed")
            """,
            "tvm/script": """
                import pathlib, sys, irdsl

                class IRModule: ...

                class Live(IRModule):
                    def __init__(self, text): self.text = text
                    def script(self, **options): return self.text
                    def __getitem__(self, name): return Live(irdsl.parse(self.text)[name].script())
                    def with_attr(self, key, value):
                        unit = irdsl.parse(self.text)
                        return Live(unit.replace(attrs=unit.attrs | {key: value}).script())

                def from_source(text):
                    assert "unreadable" not in text

                class Dialect:
                    def __getattr__(self, name): return self
                    def __call__(self, target=None, *args, **options):
                        if not hasattr(target, "__qualname__") or target is self:
                            return self
                        frame = sys._getframe(1)
                        text = pathlib.Path(frame.f_code.co_filename).read_text("utf-8-sig")
                        units = irdsl.extract(text, "a.py")
                        units = [it for it in units if it.line > frame.f_lineno]
                        is_read = units and units[0].name == target.__name__ and units[0].node
                        return Live(units[0].node.script() if is_read else "")

                ir = tirx = relax = Dialect()
            """,
        }
    )
