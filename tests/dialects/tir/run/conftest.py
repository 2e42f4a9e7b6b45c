import re
import textwrap

import numpy as np
import pytest

import irdsl


@pytest.fixture
def function():
    """Reads a PrimFunc. `A: float32[4, n]` is short for a buffer, and the body starts on line 3."""

    def read(params, body):
        params = re.sub(r"(\w+)\[(.*?)\]", r'T.Buffer([\2], "\1")', params)
        lines = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
        return irdsl.parse(f"@T.prim_func(s_tir=True)\ndef f({params}):\n{lines}\n", version="0.27")

    return read


@pytest.fixture
def result(function):
    """What a body leaves in `B`, given `A`, which counts from 1 unless it is passed."""

    def run(body, size=8, a=None, **options):
        a = np.arange(1, size + 1, dtype="float32") if a is None else a
        b = np.zeros(size, "float32")
        irdsl.run(function(f"A: {a.dtype}[{a.size}], B: float32[{size}]", body), a, b, **options)
        return b.tolist()

    return run


@pytest.fixture
def error(result):
    def run(*args, **options):
        with pytest.raises(irdsl.RunError) as caught:
            result(*args, **options)
        return caught.value

    return run
