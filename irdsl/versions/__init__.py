"""TVM's versions. The nodes follow the newest, and each older one is a list of differences."""

from __future__ import annotations

import re

from irdsl.ir.errors import shorten
from irdsl.ir.fields import IRError
from irdsl.toolkit import Dialect


class Until:
    """A habit that TVM had up to some release."""

    def __init__(self, last: int) -> None:
        self.last = last

    def __get__(self, version: Version, owner: type) -> bool:
        return version.minor <= self.last


class Version:
    """The release 0.`minor`. `differences` has the rows that are more than a yes or a no."""

    explicit_symbols = Until(13)  # no `private=`: a function is public if it has a global_symbol
    calls_ret = Until(15)  # T.ret(x) for `return x`
    whole_floats = Until(17)  # T.float32(10)
    constant_slices = Until(17)  # the bounds of R.strided_slice are attributes
    padding_operand = Until(19)  # R.nn.pad takes its value as a tensor
    boxed_attributes = Until(20)  # {"key": T.bool(True)}
    early_float_codes = Until(20)  # stored tensors number the small floats from 6
    counts_llvm_operands = Until(21)  # the number of operands follows an LLVM intrinsic's name
    one_bit_bools = Until(22)  # a stored boolean is a uint1
    unit_steps = Until(22)  # a loop has no step
    tir_namespace = Until(23)  # `tir` for `tirx`, in the header and in attribute keys
    signed_symbols = Until(23)  # type rules do not take a symbolic dimension to be a size
    nested_definitions = Until(23)  # lets, assertions and allocations have a body
    only_s_tir = Until(24)  # no tile dialect: no layouts, and `x = ...` is a let
    matched_handles = Until(25)  # a buffer that is not plain is a handle and a T.match_buffer
    size_variables = Until(25)  # T.int32(is_size_var=True)
    buffer_forms = Until(25)  # axis_separators, and buffer_type="auto"
    pointer_variables = Until(25)  # a buffer's data is a variable, and a call's pointer untyped
    pointer_reductions = Until(25)  # the value of "reduce_scope" is a null pointer
    wrapped_scalars = Until(25)  # R.Prim and R.prim_value
    void_dtypes = Until(25)  # an unset dtype is "void"
    late_scalars = Until(25)  # a kernel takes scalars after its outputs, from `tir_vars`
    result_first = Until(25)  # the symbols of a Relax result are declared before the others
    sliced_loads = Until(26)  # A[0:4] for A[T.Ramp(0, 1, 4)]
    declared_symbols = Until(26)  # `n = T.int64()` in the body, and no TypeVar
    signed_counters = Until(26)  # a loop's variable is signed, and a thread's id an int32
    bit_functions = Until(26)  # T.shift_left(a, b) for a << b
    predicates = Until(26)  # A.vload(i, predicate=mask) for T.masked_load
    packed_launches = Until(26)  # T.call_packed for T.call_ffi_kernel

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
METADATA.codes["version-conflict"] = "Two spellings in a unit belong to different TVM versions."
