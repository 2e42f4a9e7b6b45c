"""Text in the manner of TileLang's dumps."""

from textwrap import dedent, indent

import pytest

import irdsl

MODULES = {"0.23": "tir", "0.24": "tirx"}
CASES = {
    "operators and an overload": (
        "0.24",
        """
        T.fill(T.region(X[0], 2, 8), 0, is_tma_copy=1)
        T.reduce(T.region(X[0], 1, 8), T.region(X[0], 2, 1), "max", 0, T.bool(True))
        T.ptx_ldmatrix(T.bool(False), 4, T.address_of(X[0]), T.address_of(X[4]))
        T.tvm_storage_sync("shared.dyn", 3, 128)
        """,
    ),
    "a buffer declared ahead": (
        "0.23",
        """
        with T.block("tilelang_root"):
            T.reads()
            T.writes()
            v = T.Buffer((1,), "int32", scope="local.var")
            T.block_attr({"tl.local_var_init": {v.data: 7}})
            v = T.alloc_buffer((1,), "int32", data=v.data, scope="local.var")
            X[v[0]] = T.float32(0.0)
        """,
    ),
    "a pointer declared ahead": (
        "0.24",
        """
        with T.sblock("tilelang_root"):
            T.reads()
            T.writes()
            gate = T.handle("uint64", "shared.barrier")
            T.sblock_attr({"barrier_init": {gate: [32]}})
            gate_1 = T.sblock_alloc_buffer((1,), "uint64", data=gate, scope="shared.barrier")
            T.mbarrier_wait_parity(gate_1[0], 0)
        """,
    ),
    "stale variables in regions": (
        "0.24",
        """
        with T.sblock("tilelang_root"):
            bx = T.int32()
            T.reads(X[bx])
            T.writes()
            T.launch_thread(bx, 8)
            T.fill(T.region(X[bx], 2, 1), 0)
        """,
    ),
    "a pragma before its loop, and a view before its memory": (
        "0.23",
        """
        own = T.handle("float32", "local")
        own_1 = T.decl_buffer((2,), data=own, scope="local")
        own = T.allocate([2], "float32", "local")
        i = T.int32()
        own_2 = T.Buffer((2,), data=own, scope="local")
        T.attr(i, "pragma_unroll_explicit", T.bool(False))
        for i in T.unroll(2):
            own_2[i] = X[i]
        """,
    ),
}


def dump(version, body):
    header = f"# from tvm.script import {MODULES[version]} as T\n\n@T.prim_func\n"
    lines = indent(dedent(body).lstrip(), "    ")
    return f'{header}def f(X: T.Buffer((8,), "float32")):\n{lines}'


@pytest.mark.parametrize("name", CASES)
def test_a_dump_is_clean_and_prints_as_it_was(name):
    version, body = CASES[name]
    unit = irdsl.parse(dump(version, body))
    assert irdsl.check(unit) == []
    assert unit.script(target=version).endswith(dump(version, body))
    irdsl.assert_structural_equal(irdsl.parse(unit.script()), unit, map_free_vars=True)


def test_an_annotation_and_an_allocation_share_their_buffer():
    block = irdsl.parse(dump(*CASES["a buffer declared ahead"])).body.block
    [key] = block.annotations["tl.local_var_init"]
    assert key.args == block.alloc_buffers


def test_an_annotation_may_have_a_dotted_name():
    unit = irdsl.parse(dump("0.24", "T.copy(X[0:4], X[4:8], tl.phase=1)\n"))
    assert unit.body.value.attrs == {"tl.phase": 1}
    irdsl.assert_structural_equal(irdsl.parse(unit.script()), unit)


def test_its_waivers_do_not_reach_other_ir():
    text = '@T.prim_func\ndef f(X: T.Buffer((8,), "float32")):\n    T.fill(X.data, 0)\n'
    assert [it.code for it in irdsl.check(irdsl.parse(text))] == ["unknown-operator"]
    free = dump("0.24", "k = T.int32()\nT.fill(T.region(X[k], 2, 1), 0)\n")
    assert [it.code for it in irdsl.check(irdsl.parse(free))] == ["undefined-variable"]
