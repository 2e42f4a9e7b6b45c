"""TVM's versions. The nodes follow the newest, and each older one is a list of differences."""

from __future__ import annotations

import re
from typing import overload

from irdsl.ir.errors import shorten
from irdsl.ir.fields import IRError
from irdsl.toolkit import Dialect


class Feature:
    """A feature flag that is true in a range of TVM's versions. On a Version it reads as a bool."""

    def __init__(self, until: int = 99, since: int = 0) -> None:
        self.minors = range(since, until + 1)

    def __invert__(self) -> Feature:
        """The flag of the versions that came after it."""
        return Feature(since=self.minors.stop)

    @overload
    def __get__(self, version: None, owner: type) -> Feature: ...
    @overload
    def __get__(self, version: Version, owner: type) -> bool: ...
    def __get__(self, version: Version | None, owner: type) -> Feature | bool:
        return self if version is None else version.minor in self.minors


class Version:
    """The release 0.`minor`. `differences` lists the renamed, added and removed names."""

    explicit_symbols = Feature(13)  # no `private=`: a function is public if it has a global_symbol
    calls_ret = Feature(15)  # T.ret(x) for `return x`
    whole_floats = Feature(17)  # T.float32(10)
    constant_slices = Feature(17)  # the bounds of R.strided_slice are attributes
    padding_operand = Feature(19)  # R.nn.pad takes its value as a tensor
    few_dtype_names = Feature(19)  # no T.bfloat16, and no vectors of two lanes
    old_float_names = Feature(19)  # e4m3_float8 for float8_e4m3fn
    boxed_attributes = Feature(20)  # {"key": T.bool(True)}
    early_float_codes = Feature(20)  # stored tensors number the small floats from 6
    counts_llvm_operands = Feature(21)  # the number of operands follows an LLVM intrinsic's name
    one_bit_bools = Feature(22)  # a stored boolean is a uint1
    unit_steps = Feature(22)  # a loop has no step
    tir_namespace = Feature(23)  # `tir` for `tirx`, in the header and in attribute keys
    signed_symbols = Feature(23)  # type rules do not take a symbolic dimension to be a size
    nested_definitions = Feature(23)  # lets, assertions and allocations have a body
    only_s_tir = Feature(24)  # no tile dialect: no layouts, and `x = ...` is a let
    matched_handles = Feature(25)  # a buffer that is not plain is a handle and a T.match_buffer
    size_variables = Feature(25)  # T.int32(is_size_var=True)
    buffer_forms = Feature(25)  # axis_separators, and buffer_type="auto"
    pointer_variables = Feature(25)  # a buffer's data is a variable, and a call's pointer untyped
    pointer_reductions = Feature(25)  # the value of "reduce_scope" is a null pointer
    wrapped_scalars = Feature(25)  # R.Prim and R.prim_value
    void_dtypes = Feature(25)  # an unset dtype is "void"
    late_scalars = Feature(25)  # a kernel takes scalars after its outputs, from `tir_vars`
    result_first = Feature(25)  # the symbols of a Relax result are declared before the others
    sliced_loads = Feature(26)  # A[0:4] for A[T.Ramp(0, 1, 4)]
    declared_symbols = Feature(26)  # `n = T.int64()` in the body, and no TypeVar
    signed_counters = Feature(26)  # a loop's variable is signed, and a thread's id an int32
    bit_functions = Feature(26)  # T.shift_left(a, b) for a << b
    predicates = Feature(26)  # A.vload(i, predicate=mask) for T.masked_load
    packed_launches = Feature(26)  # T.call_packed for T.call_ffi_kernel

    def __init__(self, minor: int) -> None:
        self.minor = minor
        self.name = f"0.{minor}"


OLDEST, NEWEST = Version(12), Version(27)


def version_named(name: str) -> Version:
    """The version that a string such as "0.25", "0.25.0" or "v0.25.dev0" names."""
    found = isinstance(name, str) and re.fullmatch(r"v?0\.([1-9]\d)(\.\w+)*", name, re.ASCII)
    if not found or not OLDEST.minor <= int(found[1]) <= NEWEST.minor:
        known = f'"{OLDEST.name}" to "{NEWEST.name}"'
        raise IRError(f"unknown TVM version {shorten(repr(name), 40)}; expected one from {known}")
    return NEWEST if int(found[1]) == NEWEST.minor else Version(int(found[1]))


# `tvm.ir.load_json(...)`, which holds a dump's table of constants.
METADATA = Dialect("metadata", prefix="I", package="irdsl.versions.metadata")
