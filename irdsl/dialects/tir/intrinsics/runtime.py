"""The intrinsics of lowered code: calls, pointers, vectors and thread synchronisation.

This table is loaded when a name first needs it.
"""

from __future__ import annotations

from irdsl.dialects.tir.arith.fold import const
from irdsl.dialects.tir.nodes.buffer import Buffer, BufferLoad
from irdsl.dialects.tir.nodes.layout import TENSOR_MAP
from irdsl.dialects.tir.nodes.prim import Call
from irdsl.ir.attrs import Attrs, describe
from irdsl.ir.expr import Expr, IntImm, StringImm, Var, as_prim
from irdsl.ir.fields import IRError
from irdsl.ir.types import HANDLE, PointerType, PrimType, Type, prim_type

from .intrinsic import (
    PURE,
    READS,
    WRITES,
    Arguments,
    Function,
    Internal,
    Intrinsic,
    as_operands,
    call_of,
    plain,
    pointer,
    same_type,
    to_type,
    type_argument,
)
from .meanings import calls, fragments, numbers, pointers, threads, vectors

STACK_TYPES: dict[str, Type] = {
    "shape": pointer("int64"),
    "arg_tcode": pointer("int32"),
    "tensormap": TENSOR_MAP,
}
FRAGMENT = "fragment, m, n, k, index"
FRAGMENTS = "fragment_d, index_d, fragment_a, index_a, fragment_b, index_b, fragment_c, index_c"


def _annotation(dtype: object) -> Expr:
    dtype = plain(dtype)
    return dtype if isinstance(dtype, Expr) else call_of(dtype, "type_annotation")


def access_ptr(ptype: object, *values: object) -> Call:
    args = as_operands((_annotation(ptype), *values))
    return call_of(pointer(args[0].ty, args[1]), "tvm_access_ptr", *args)


def _no_pointer(call: Call) -> str | None:
    points = [arg.dtype for arg in call.args[1:2]] == ["handle"]
    return None if points else "expected a dtype, and then a pointer"


def _byte_offset(data: object, offset: object, dtype: object) -> Call:
    args = as_operands((data, offset, _annotation(dtype)))
    return call_of(pointer(args[2].ty, args[0]), "ptr_byte_offset", *args)


def address_of(value: object) -> Call:
    if isinstance(value, Buffer):
        value = BufferLoad(value, (IntImm("int32", 0),) * len(value.shape))
    place = as_prim(value)
    ty: Type
    if isinstance(place, BufferLoad):
        ty = pointer(prim_type(place.buffer.dtype), place.buffer)
    elif isinstance(place, Var) and isinstance(place.ty, PrimType):
        ty = PointerType(place.ty)
    elif isinstance(place, Var) and same_type(place.ty, TENSOR_MAP):
        ty = prim_type("uint64")
    else:
        raise IRError(f"only an element or a scalar variable has an address, not {describe(place)}")
    return call_of(ty, "address_of", place)


def _make_array(
    data: object, shape: object, strides: object, ndim: object, dtype: object, offset: object
) -> Call:
    if not isinstance(dtype, Expr | int | float):
        dtype = const(0, str(type_argument(to_type(dtype))))
    return call_of(HANDLE, "tvm_stack_make_array", data, shape, strides, ndim, dtype, offset)


def _as_tensor(buffer: Buffer) -> Call:
    ty = buffer.ty
    shape, strides = MAKE_SHAPE(*ty.shape), MAKE_SHAPE(*ty.strides) if ty.strides else 0
    return _make_array(buffer.data, shape, strides, len(ty.shape), ty.dtype, ty.elem_offset)


def _packed(name: str) -> list[Function]:
    def build(*values: object) -> Call:
        return row.call(*[_as_tensor(it) if isinstance(it, Buffer) else it for it in values])

    meaning = None if name.endswith("lowered") else calls.by_name
    row = Intrinsic(name, "*args", "int32", op=f"tvm_{name}", build=build, meaning=meaning)
    return [row, Function(f"tvm_{name}", "*args", build)]


def _llvm(name: str, effect: str) -> Intrinsic:
    """The intrinsic is kept by name: its number depends on the version of LLVM."""

    def build(dtype: object, intrinsic: object, *values: object) -> Call:
        if isinstance(number := plain(intrinsic), int):
            intrinsic = IntImm("uint32", number)
        elif not (isinstance(number, str) and number.startswith("llvm.")):
            raise IRError('expected the name of an LLVM intrinsic, such as "llvm.sqrt"')
        return row.call(dtype, intrinsic, *values)

    row = Intrinsic(name, "dtype, name, *args", None, effect, build=build, meaning=calls.by_name)
    return row


def _launch(*args: object, launch_params: object, ret_ty: object) -> Call:
    if not isinstance(launch_params, list | tuple) or not all(
        isinstance(tag, str) for tag in launch_params
    ):
        raise IRError("launch_params is a list of thread names")
    attrs = Attrs(launch_params=tuple(launch_params))
    return call_of(ret_ty, "call_ffi_kernel", *args, attrs=attrs)


def _launch_arguments(call: Call) -> Arguments:
    tags = call.attrs.get("launch_params", ())
    return list(call.args), {"launch_params": list(tags), "ret_ty": type_argument(call.ty)}


def _print_buffer(
    data: object, dtype: object, string: object, scalar: object, rank: object, *shape: object
) -> Call:
    if len(shape) == 1 and isinstance(shape[0], list | tuple):
        shape = tuple(shape[0])
    ty = to_type(plain(dtype))
    flags = [bool(plain(string)), bool(plain(scalar))]
    if not isinstance(rank := plain(rank), int):
        raise IRError("dim_num is a number")
    count = IntImm("uint32", rank)
    return call_of(ty, "print_buffer", data, type_argument(ty), *flags, count, *shape)


def _stack_type(kind: Expr, count: Expr) -> Type:
    if not isinstance(kind, StringImm):
        raise IRError('expected what to allocate, such as "shape", and then how many')
    return STACK_TYPES.get(kind.value, HANDLE)


MAKE_SHAPE = Intrinsic(
    "tvm_stack_make_shape", "*args", STACK_TYPES["shape"], meaning=pointers.make_shape
)

ROWS = [
    # Calls
    Intrinsic("call_extern", "dtype, func_name, *args", None, meaning=calls.by_name),
    Intrinsic("call_pure_extern", "dtype, func_name, *args", None, PURE, meaning=calls.by_name),
    _llvm("call_llvm_intrin", WRITES),
    _llvm("call_llvm_pure_intrin", PURE),
    Function("llvm_lookup_intrinsic_id", "name", StringImm),
    *_packed("call_packed"),
    *_packed("call_cpacked"),
    *_packed("call_packed_lowered"),
    *_packed("call_cpacked_lowered"),
    Intrinsic(
        "call_ffi_kernel",
        "*args, launch_params, ret_ty='int32'",
        build=_launch,
        to_arguments=_launch_arguments,
        meaning=calls.by_name,
    ),
    Intrinsic(
        "tensormap_encode_tiled",
        "*args, descriptor_dtype, rank, interleave=0, swizzle=0, l2_promotion=0, oob_fill=0, "
        "force_cu_dtype=-1",
        "int32",
    ),
    Intrinsic("anylist_getitem", "list_handle, index", "handle", READS),
    Intrinsic("anylist_resetitem", "list_handle, index", "int32"),
    Intrinsic("anylist_setitem_call_packed", "list_handle, index, func_name, *args", "int32"),
    Intrinsic("anylist_setitem_call_cpacked", "list_handle, index, func_name, *args", "int32"),
    Intrinsic("tvm_throw_last_error", meaning=calls.throw),
    # Memory
    Intrinsic("address_of", "obj", effect=PURE, build=address_of, meaning=pointers.address_of),
    Intrinsic("isnullptr", "x", "bool", PURE, meaning=pointers.is_null),
    Intrinsic("type_annotation", "dtype", None, PURE),
    Intrinsic(
        "tvm_access_ptr",
        "ptype, data, offset, extent, rw_mask",
        build=access_ptr,
        fault=_no_pointer,
        meaning=pointers.access_ptr,
    ),
    Intrinsic(
        "ptr_byte_offset",
        "data, byte_offset, dtype",
        effect=PURE,
        build=_byte_offset,
        meaning=pointers.add_bytes,
    ),
    Intrinsic(
        "handle_add_byte_offset",
        "handle, offset",
        lambda p, _: pointer("void", p),
        PURE,
        meaning=pointers.add_bytes,
    ),
    Intrinsic("tvm_struct_get", "arr, index, field, dtype", None, READS),
    Intrinsic("tvm_struct_set", "arr, index, field, value", "int32"),
    Intrinsic("tvm_stack_alloca", "dtype_str, num", _stack_type),
    MAKE_SHAPE,
    Intrinsic(
        "tvm_stack_make_array",
        "data, shape, strides, ndim, arr_dtype, elem_offset",
        build=_make_array,
        meaning=pointers.make_array,
    ),
    Intrinsic(
        "TVMBackendAllocWorkspace",
        "device_type, device_id, nbytes, dtype_code_hint, dtype_bits_hint",
        "handle",
        meaning=pointers.allocate_workspace,
    ),
    Intrinsic(
        "TVMBackendFreeWorkspace", "device_type, device_id, ptr", "int32", meaning=calls.nothing
    ),
    Intrinsic("lookup_param", "param_name", "handle"),
    # Vectors
    Intrinsic("vscale", "", "int32", PURE),
    Intrinsic("vectorlow", "dtype, vec", None, PURE, meaning=vectors.low),
    Intrinsic("vectorhigh", "dtype, vec", None, PURE, meaning=vectors.high),
    Intrinsic("vectorcombine", "dtype, vec1, vec2", None, PURE, meaning=vectors.low),
    Intrinsic(
        "get_active_lane_mask", "dtype, base, limit", None, PURE, meaning=vectors.active_mask
    ),
    Intrinsic(
        "masked_load", "dtype, buffer, *indices_and_mask", None, READS, meaning=vectors.masked_load
    ),
    Intrinsic("masked_store", "buffer, value, *indices_and_mask", meaning=vectors.masked_store),
    # Threads
    Intrinsic(
        "tvm_storage_sync", "storage_scope, is_load=False, num_blocks=-1", meaning=threads.barrier
    ),
    Intrinsic("tvm_global_barrier_kinit"),
    Intrinsic("tvm_thread_allreduce", "*freduce_args", meaning=threads.all_reduce),
    Intrinsic("tvm_thread_invariant", "cond", 0, PURE, meaning=calls.first_operand),
    Intrinsic("tvm_warp_activemask", "", "uint32", meaning=threads.active_mask),
    *(
        Intrinsic(f"tvm_warp_{name}", f"mask, value, {source}, width, warp_size", 1, meaning=it)
        for name, source, it in (
            ("shuffle", "warp_id", threads.shuffle),
            ("shuffle_up", "offset", threads.shuffle_up),
            ("shuffle_down", "offset", threads.shuffle_down),
            ("shuffle_xor", "lane_mask", threads.shuffle_xor),
        )
    ),
    Intrinsic("filter", "var, pred", "bool", PURE),
    Intrinsic("selector", "var, pred", 0),
    # Tensor cores
    Intrinsic("tvm_fill_fragment", f"{FRAGMENT}, value", meaning=fragments.fill),
    Intrinsic(
        "tvm_load_matrix_sync",
        f"{FRAGMENT}, buffer_ptr, stride, layout",
        effect=READS,
        meaning=fragments.load,
    ),
    Intrinsic(
        "tvm_store_matrix_sync", f"{FRAGMENT}, buffer_ptr, stride, layout", meaning=fragments.store
    ),
    Intrinsic("tvm_mma_sync", FRAGMENTS, meaning=fragments.multiply),
    Intrinsic("tvm_bmma_sync", FRAGMENTS),
    # Control and hints
    Intrinsic("break_loop", meaning=calls.break_loop),
    Intrinsic("continue_loop", meaning=calls.continue_loop),
    Intrinsic("thread_return", meaning=calls.thread_return),
    Intrinsic("assume", "cond", "bool", meaning=calls.nothing),
    Intrinsic("undef", "", "int32", READS, meaning=numbers.undefined),
    Intrinsic("ignore_loop_partition", "predicate", "bool", PURE, meaning=calls.first_operand),
    Intrinsic("tvm_tuple", "*value"),
    Intrinsic("tvm_kernel_replace_point"),
    Intrinsic("start_profile_intrinsic", "id", effect=PURE, meaning=calls.nothing),
    Intrinsic("end_profile_intrinsic", "id", effect=PURE, meaning=calls.nothing),
    Intrinsic(
        "print_buffer",
        "buffer_var, dtype, is_string, is_scalar, dim_num, *shape",
        build=_print_buffer,
    ),
    # Made by passes
    Internal("buffer_offset", "element", "int32", PURE, meaning=pointers.buffer_offset),
    Internal("atomic_add", "address, value", 1, meaning=pointers.atomic_add),
    Internal("prefetch", "*args", meaning=calls.nothing),
    Internal("tvm_static_handle", "", "handle"),
    Internal("tvm_context_id", "", "int32", READS),
    Internal("nd_mem_alloc_with_scope", "*args", "handle"),
    Internal("texture2d_load", "*args", "float32x4"),
    Internal("texture2d_store", "*args"),
    Internal("call_spirv_pure_glsl450", "id, x, *args", 1, PURE),
    *(Internal(f"dma_{step}", "*args", "int32") for step in ("copy", "wait")),
    *(Internal(f"dma_{step}_group", "*args", "int32") for step in ("start", "end")),
    *(Internal(f"tvm_call_trace_packed{it}", "*args", "int32") for it in ("", "_lowered")),
    *(
        Internal(f"TVMBackendAnyList{it}", "*args", "int32")
        for it in ("SetPackedArg", "MoveFromPackedReturn")
    ),
]
