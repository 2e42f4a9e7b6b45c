"""Random loop nests give the same numbers and faults at once as they do one iteration at a time."""

import random

import numpy as np
import pytest

import irdsl
from irdsl.dialects.tir.run import frame, loops

SIZE = 12


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.count = 0

    def name(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def index(self, ints):
        terms = [f"{it} * {self.pick([1, 1, 2, 3])}" for it in ints if self.random.random() < 0.6]
        total = " + ".join([*terms, str(self.random.randrange(3))])
        if self.random.random() < 0.08:
            total = f"N[({total}) % {SIZE}]"
        return total if self.random.random() < 0.06 else f"({total}) % {SIZE}"

    def load(self, ints, buffers):
        return f"{self.pick(buffers)}[{self.index(ints)}]"

    def condition(self, ints, buffers):
        if self.random.random() < 0.3:
            return f"{self.load(ints, buffers)} > T.float32(0)"
        return f"{self.pick(ints)} % 3 {self.pick(['==', '<', '!='])} 1"

    def value(self, ints, buffers, depth=2):
        if not depth or self.random.random() < 0.4:
            return self.pick([self.load(ints, buffers)] * 3 + [f'T.Cast("float32", {ints[-1]})'])
        a, b = (self.value(ints, buffers, depth - 1) for _ in "ab")
        choice = f"T.if_then_else({self.condition(ints, buffers)}, {a}, {b})"
        return self.pick([f"({a} + {b})", f"({a} * T.float32(0.5) - {b})", choice])

    def statement(self, ints, buffers, depth):
        target, value = self.load(ints, buffers[1:]), self.value(ints, buffers)
        kind = self.random.random()
        if kind < 0.35 and depth:
            return self.loop(ints, buffers, depth - 1)
        if kind < 0.45 and depth:
            lines = [f"if {self.condition(ints, buffers)}:", *self.body(ints, buffers, depth - 1)]
            return lines + self.pick([[], ["else:", *self.body(ints, buffers, depth - 1)]])
        if kind < 0.5:
            jump = self.pick(["T.break_loop()", "T.continue_loop()", "T.continue_loop()"])
            return [f"if {self.condition(ints, buffers)}:", f"    {jump}"]
        if kind < 0.54:
            n = self.name("n")
            return [
                f'{n} = T.alloc_buffer((1,), "int32")',
                f"{n}[0] = {self.pick(ints)} % 3",
                f"while {n}[0] > 0:",
                f"    {n}[0] = {n}[0] - 1",
                *self.body(ints, buffers, 0),
            ]
        if kind < 0.58:
            at, to = (f"T.Ramp(({self.index(ints)}) % 8, 1, 4)" for _ in "ab")
            written = self.pick(buffers[1:])
            return [f"{written}[{to}] = {self.pick([f'{written}[{to}] + ', ''])}A[{at}]"]
        if kind < 0.8:
            update = self.pick(["{} + {}", "{} - {}", "T.max({}, {})"])
            return [f"{target} = {update.format(target, value)}"]
        return [f"{target} = {value}"]

    def body(self, ints, buffers, depth):
        lines = []
        if self.random.random() < 0.15:
            buffers = [*buffers, self.name("S")]
            lines += [f"{buffers[-1]} = T.alloc_buffer(({SIZE},))"]
            lines += [f"for z in range({self.pick([SIZE, SIZE, 10])}):"]
            lines += [f"    {buffers[-1]}[z] = A[({self.index(ints)} + z) % {SIZE}]"]
        if self.random.random() < 0.3:
            lines += [f"U[1] = {self.value(ints, buffers[:2])}", f"C[{self.index(ints)}] += U[1]"]
        for _ in range(self.pick([1, 1, 2])):
            lines += self.statement(ints, buffers, depth)
        return [f"    {line}" for line in lines]

    def loop(self, ints, buffers, depth):
        extents = ["2", "3", "4", "5", *(f"{it} + 1" for it in ints[-1:])]
        variable = self.name("i")
        body = self.body([*ints, variable], buffers, depth)
        return [f"for {variable} in range({self.pick(extents)}):", *body]

    def function(self):
        floats = ", ".join(f'{it}: T.Buffer(({SIZE},), "float32")' for it in "ABC")
        header = f'@T.prim_func\ndef f({floats}, N: T.Buffer(({SIZE},), "int32")):\n'
        fill = f"for z in range({self.pick([SIZE] * 4 + [6])}):"
        lines = [f"U = T.alloc_buffer(({SIZE},))", fill, "    U[z] = A[z]"]
        lines += self.loop([], ["A", "B", "C", "U"], 3)
        lines += ["for z in range(6):", "    C[z] = C[z] + U[z]"]
        return header + "".join(f"    {line}\n" for line in lines)


def outcome(function, seed):
    rng = np.random.default_rng(seed)
    arrays = [*rng.normal(size=(3, SIZE)).astype("float32"), rng.integers(0, SIZE, SIZE, "int32")]
    try:
        irdsl.run(function, *arrays)
    except irdsl.RunError as error:
        # Which of several uninitialised operands is named may differ.
        return error.code if error.code == "uninitialised" else (error.diagnostic, error.index)
    return [it.tobytes() for it in arrays]


def compare(seed, patch):
    text = Generator(seed).function()
    function = irdsl.parse(text, version="0.27")
    at_once = outcome(function, seed)
    patch.setattr(frame, "MAX_LANES", 8)
    patch.setattr(loops, "MAX_LANES", 8)
    patch.setattr(loops, "TILE", 2)
    in_chunks = outcome(function, seed)
    patch.setattr(loops.Loop, "_chunk", lambda self, remaining: 1)
    assert at_once == in_chunks == outcome(function, seed), text
    return isinstance(at_once, list)


def test_lanes_change_nothing():
    finished = 0
    for seed in range(120):
        with pytest.MonkeyPatch.context() as patch:
            finished += compare(seed, patch)
    assert 60 < finished < 120
