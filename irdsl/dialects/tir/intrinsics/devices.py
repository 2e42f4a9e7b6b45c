"""The intrinsics of particular devices. This table is loaded when a name first needs it."""

from __future__ import annotations

from functools import partial

from irdsl.dialects.tir.arith import fold
from irdsl.dialects.tir.nodes.prim import Call, is_call
from irdsl.ir.attrs import Attrs
from irdsl.ir.expr import Expr, as_prim
from irdsl.ir.fields import IRError

from . import ptx
from .intrinsic import (
    PURE,
    WRITES,
    Arguments,
    Function,
    Intrinsic,
    Result,
    Retypable,
    Untyped,
    as_element,
    call_of,
    is_type,
    plain,
    to_type,
    type_argument,
)
from .meanings import Meaning, calls, elementwise, numbers, pointers, threads
from .runtime import access_ptr

# By namespace, then by result: `name(parameters)`. A number is the operand that gives the type.
PLAIN: dict[str, dict[Result, str]] = {
    "cuda": {
        "void": """warp_sync() cta_sync() grid_sync() cluster_sync() warpgroup_sync(bar_no)
            thread_fence() nano_sleep(time) printf(fmt, *args) trap_when_assert_failed(cond)
            float22half2(dst, src) half8tofloat8(src_addr, dst_addr)
            float8tohalf8(src_addr, dst_addr) runtime_instr_desc(desc, sf_id)
            mbarrier_wait(bar, phase) mbarrier_wait_acquire_cluster(bar, phase)
            wgmma.noop_barrier(reg) wgmma.encode_matrix_descriptor(desc, addr, ldo, sdo, swizzle)
            tcgen05.encode_matrix_descriptor(desc, addr, ldo, sdo, swizzle)
            iket.mark(name, *payload) iket.range_push(name, *payload) iket.range_pop()
            iket.range_end(token, *payload)""",
        "int32": "thread_rank() any_sync(mask, pred) ffs_u32(value)",
        "int64": "syncthreads_and(cond) syncthreads_or(cond)",
        "uint32": """elect_sync() __activemask() ballot_sync(mask, pred) float_as_uint(x)
            cvta_generic_to_shared(ptr) smem_addr_from_uint64(cluster_addr) hmin2(a, b) hmax2(a, b)
            get_tmem_addr(addr, row_offset, col_offset) fp8x4_e4m3_from_float4(x, y, z, w)
            reduce_add_sync_u32(mask, value) reduce_min_sync_u32(mask, value)
            float22bfloat162_rn(v0, v1) float22bfloat162_rn_from_float2(packed)
            iket.range_start(name, *payload) iket.sentinel_token(name)
            iket.official_event(event_id, source_code='', *payload)""",
        "uint64": """clock64() make_float2(x, y) fmul2_rn(a, b) fadd2_rn(a, b)
            bfloat1622float2(packed)""",
        "float32": """half2float(src) bfloat162float(src) fdividef(x, y) uint_as_float(bits)
            float2_x(packed) float2_y(packed)""",
        0: "warp_reduce(value, op, width=32) cta_reduce(value, op, num_warps, scratch)",
        1: """atomic_add(res_addr, value) atomic_cas(ptr, old_val, new_val)
            __shfl_sync(mask, var, lane, width) __shfl_xor_sync(mask, var, lane_mask, width)
            __shfl_up_sync(mask, var, delta, width) __shfl_down_sync(mask, var, delta, width)""",
    },
    "nvshmem": {
        "int32": "my_pe() n_pes()",
        "void": """quiet() fence() barrier_all() signal_op(sig_addr, signal, sig_op, pe)
            wait_until(ivar, cmp, cmp_value, type='uint64_t')"""
        + "".join(
            f" getmem_nbi{by}(dst, src, nelems, pe) putmem_nbi{by}(dst, src, nelems, pe)"
            f" putmem_signal_nbi{by}(dst, src, nelems, sig_addr, signal, sig_op, pe)"
            for by in ("", ".warp", ".block")
        ),
    },
    "nki": {
        "void": """load(res, data) store(res, data) tensor_copy(res, data) memset(result, value)
            matmul(res, lhs, rhs, accum=True) reciprocal(result, data) identity(result, size)
            activation(result, data, opcode, bias=0.0, scale=1.0)
            activation_reduce(reduce_res, act_res, data, opcode, reduce_opcode, bias=0.0, scale=1.0)
            tensorreduce(result, data, opcode, negate, *axes)
            tensortensor(result, operand0, operand1, opcode)
            tensorscalar(result, operand0, operand1, opcode, reverse=False)
            tensorscalar_reduce(reduce_res, tensorscalar_res, operand0, operand1, opcode,
                reduce_opcode, reverse=False)
            scalar_tensor_tensor(result, data, operand0, operand1, opcode0, opcode1,
                reverse0=False, reverse1=False)
            scalar_tensor_scalar(result, data, operand0, operand1, opcode0, opcode1,
                reverse0=False, reverse1=False)
            affine_select(result, pred, true_value, false_value)""",
    },
    "metal": {
        0: "simd_shuffle(var, lane) simd_shuffle_up(var, delta) simd_shuffle_down(var, delta)",
    },
    "webgpu": {
        0: """subgroup_shuffle(var, lane) subgroup_shuffle_up(var, delta)
            subgroup_shuffle_down(var, delta)""",
    },
    "s_tir": {0: "ldg32(reg, guard, addr, local_addr)"},
}
MEANINGS: dict[str, Meaning] = {
    "cuda.cta_sync": threads.barrier,
    "cuda.warp_sync": threads.warp_barrier,
    "cuda.thread_fence": calls.nothing,
    "cuda.atomic_add": pointers.atomic_add,
    "cuda.__activemask": threads.active_mask,
    "cuda.fdividef": elementwise("divide"),
    "cuda.half2float": elementwise("positive"),
    "cuda.bfloat162float": elementwise("positive"),
    "cuda.float_as_uint": numbers.reinterpret,
    "cuda.uint_as_float": numbers.reinterpret,
    "cuda.__shfl_xor_sync": threads.shuffle_xor,
    **{
        name.format(suffix): meaning
        for name in ("cuda.__shfl{}_sync", "metal.simd_shuffle{}", "webgpu.subgroup_shuffle{}")
        for suffix, meaning in (
            ("", threads.shuffle),
            ("_up", threads.shuffle_up),
            ("_down", threads.shuffle_down),
        )
    },
}
PURE_NAMES = (
    *("cuda.__activemask", "cuda.any_sync", "cuda.fdividef", "cuda.thread_rank"),
    "s_tir.ldg32",
)

MATRIX = "d, index, ptr, stride"
MATRICES = "d, index_d, a, index_a, b, index_b, c, index_c"
TILE = f"{MATRIX}, rows, cols, transpose_matrix=False, mma_M=0, mma_N=0, mma_K=0, operand_role=0"
PROFILER = "profiler_buffer, profiler_tag, profiler_write_offset"
TIMER = f"{PROFILER}, profiler_write_stride, leader_cond"
MMA = "M, N, K, trans_a, trans_b, n_cta_groups=1, neg_a=False, neg_b=False"
MMA_STORE = "m, n, dst_ptr, src_ptr, src_offset, dst_stride"
MMA_FILL = "local_size, local_ptr, offset"
COPY = "dst_ptr, dst_offset, src_ptr, src_offset, cp_size"


def _plain_row(space: str, declaration: str, result: Result) -> Intrinsic:
    member, _, params = " ".join(declaration.split()).partition("(")
    name, op = f"{space}.{member}", f"{space}.{member.replace('.', '_')}"
    effect = PURE if name in PURE_NAMES else WRITES
    return Intrinsic(name, params, result, effect, op=op, meaning=MEANINGS.get(name))


def _descriptor(member: str, params: str) -> Intrinsic:
    """TVM prints these operands by position, but reads them only by name."""
    row = Intrinsic(f"cuda.tcgen05.{member}", f"desc, {params}", op=f"cuda.tcgen05_{member}")
    row.to_arguments = lambda call: (
        list(call.args[:1]),
        dict(zip(list(row.signature.positional)[1:], call.args[1:], strict=False)),
    )
    return row


def _inline_function(
    *args: object, source_code: object, return_type: object, lazy_args: object
) -> Call:
    if not (isinstance(lazy_args, list | tuple) and all(type(it) is int for it in lazy_args)):
        raise IRError("lazy_args is a list of argument numbers")
    attrs = Attrs(lazy_args=tuple(sorted(set(lazy_args)))) if lazy_args else Attrs()
    return call_of(return_type, "cuda.func_call", *args, source_code, attrs=attrs)


def _inline_arguments(call: Call) -> Arguments:
    keywords: dict[str, object] = {"source_code": plain(call.args[-1])} if call.args else {}
    keywords |= call.attrs
    if call.dtype != "void":
        keywords["return_type"] = type_argument(call.ty)
    return list(call.args[:-1]), keywords


def _load_global(*args: object, dst: object, vec: object) -> Call:
    """One value is the result. Several go to `dst`, whose elements are printed first."""
    if isinstance(dst, list | tuple):
        args = (*dst, *args, vec, len(dst))
    if len(args) not in (2, 6, 8):
        raise IRError("expected an address and a dtype, and perhaps 2 or 4 places in `dst`")
    return call_of(plain(args[1]) if len(args) == 2 else "void", "cuda.ldg", *args)


def _load_arguments(call: Call) -> Arguments:
    args: list[object] = list(call.args)
    return (args, {}) if len(args) < 5 else (args[-4:-2], {"dst": args[:-4], "vec": args[-2]})


def _wait_until(dst: object, ptr: object, predicate: object, *options: object) -> Call:
    scope, space, ptx_type, backoff = options
    condition = predicate(as_element(dst)) if callable(predicate) else predicate
    args = (as_element(dst), ptr, condition, scope, space, ptx_type or "", backoff or 0)
    return call_of("void", "cuda.wait_until", *args)


def _multiply(*args: object, operator: object) -> Call:
    args = args[1:] if args and is_type(args[0]) else args
    if len(args) not in (13, 14):
        raise IRError(f"expected 13 operands, got {len(args)}")
    values = args if operator is None else (*args, operator)
    return call_of("void", "ptx_legacy.mma", *values)


def _multiply_arguments(call: Call) -> Arguments:
    return list(call.args[:13]), {"operator": call.args[13]} if call.args[13:] else {}


def _legacy_copy(*args: object) -> Call:
    dtype, args = (args[0], args[1:]) if len(args) == 6 else ("int8", args)
    if len(args) != 5:
        raise IRError(f"the parameters are ({COPY})")

    def at(ptr: object, offset: object) -> Call:
        if isinstance(ptr, Call) and is_call(ptr, "tirx.tvm_access_ptr") and len(ptr.args) == 5:
            start = fold.add(as_prim(ptr.args[2]), as_prim(offset))
            return ptr.replace(args=[*ptr.args[:2], start, 1, ptr.args[4]])
        return access_ptr(dtype, ptr, offset, 1, 1)

    return RAW_COPY.call(dtype, at(*args[:2]), 0, at(*args[2:4]), 0, args[4])


def _reduction(level: str, kind: str, value: object, *more: object) -> Call:
    return call_of(as_prim(value).ty, f"cuda.{level}_reduce", value, kind, *more)


def _leader_address(ptr: object) -> Expr:
    return fold.bitwise_and(call_of("uint32", "cuda.cvta_generic_to_shared", ptr), 0xFEFFFFFF)


RAW_COPY = Intrinsic("s_tir.cp_async_raw", f"dtype, {COPY}", None)

ROWS = [
    *(
        _plain_row(space, declaration, result)
        for space, groups in PLAIN.items()
        for result, text in groups.items()
        for declaration in text.split(")")[:-1]
    ),
    *ptx.ROWS,
    Intrinsic(
        "cuda.ldg", "*args, dst=None, vec=''", build=_load_global, to_arguments=_load_arguments
    ),
    Intrinsic("cuda.mov_sreg", "bits, reg_name", lambda n, _: to_type(f"int{plain(n)}"), PURE),
    Intrinsic(
        "cuda.func_call",
        "func_name, *args, source_code, return_type='void', lazy_args=()",
        build=_inline_function,
        to_arguments=_inline_arguments,
    ),
    Intrinsic(
        "cuda.wait_until",
        "dst, ptr, predicate, scope='gpu', space='global', ptx_type=None, backoff_ns=None",
        build=_wait_until,
    ),
    _descriptor(
        "encode_instr_descriptor", f"d_dtype, a_dtype, b_dtype, {MMA}, sat_d=False, is_sparse=False"
    ),
    _descriptor(
        "encode_instr_descriptor_block_scaled",
        "d_dtype, a_dtype, b_dtype, sfa_dtype, sfb_dtype, sfa_tmem_addr, sfb_tmem_addr, "
        f"{MMA}, is_sparse=False",
    ),
    *(
        Function(f"cuda.{level}_{kind}", params, partial(_reduction, level, kind))
        for level, params in (("warp", "value, width=32"), ("cta", "value, num_warps, scratch"))
        for kind in ("sum", "max", "min")
    ),
    Function("cuda.sm100_2sm_leader_smem_addr", "ptr", _leader_address),
    Intrinsic("cuda.timer_init", f"{PROFILER}, num_groups, group_id", op="timer_init_cuda"),
    Intrinsic("cuda.timer_start", f"event_type, {TIMER}", op="timer_start_cuda"),
    Intrinsic("cuda.timer_end", f"event_type, {TIMER}", op="timer_end_cuda"),
    Intrinsic("cuda.timer_finalize", TIMER, op="timer_finalize_cuda"),
    Intrinsic("cuda.mma_store", f"dtype, {MMA_STORE}", None, op="mma_store"),
    Intrinsic("cuda.mma_fill", f"dtype, {MMA_FILL}", None, op="mma_fill"),
    Untyped("cuda.mma_store_legacy", MMA_STORE, op="mma_store_legacy"),
    Untyped("cuda.mma_fill_legacy", MMA_FILL, op="mma_fill_legacy"),
    Intrinsic(
        "ptx_legacy.mma", "*args, operator=None", build=_multiply, to_arguments=_multiply_arguments
    ),
    Retypable(
        "ptx_legacy.ldmatrix",
        "trans, num, type, local_ptr, local_offset, smem_ptr, smem_offset",
        "int8",
    ),
    RAW_COPY,
    Function("s_tir.cp_async_raw.legacy", "dtype, *args", _legacy_copy),
    *(
        Intrinsic(f"metal.{name}", params, op=name)
        for name, params in {
            "make_filled_simdgroup_matrix": "d, index, value, col=8, row=8",
            "simdgroup_load": f"{MATRIX}, col=8, row=8, transpose_matrix=False",
            "simdgroup_store": f"{MATRIX}, col=8, row=8, transpose_matrix=False",
            "simdgroup_multiply_accumulate": MATRICES,
        }.items()
    ),
    Intrinsic("cooperative_tensor_fill", "d, index, value, rows, cols"),
    Intrinsic("cooperative_tensor_load", TILE),
    Intrinsic("cooperative_tensor_store", TILE),
    Intrinsic(
        "cooperative_tensor_multiply_accumulate",
        f"{MATRICES}, M, N, K, transpose_a=False, transpose_b=False",
    ),
]
