"""TileLang's operators. Each reads as a generic call, which keeps all its arguments."""

from __future__ import annotations

from irdsl.dialects.tir.nodes.buffer import BufferType
from irdsl.dialects.tir.nodes.prim import op_name
from irdsl.dialects.tir.nodes.stmt import AttrStmt, PrimFunc, SBlock
from irdsl.ir.expr import Var
from irdsl.ir.node import Node
from irdsl.ir.traverse import walk

# Those of releases 0.1.8 and 0.1.16, with the ones that their TVM has and the newest lacks.
_NAMES = """
    __cos __exp __exp10 __ffs __fns __ldg __log __log10 __log2 __sin __tan abs2 access_ptr
    activemask add2 all_of all_sync annotate_consumer_reg_alloc annotate_producer_reg_dealloc
    any_of any_sync async_copy atomic_add_elem_op atomic_add_ret_elem_op atomic_addx2_elem_op
    atomic_addx2_ret_elem_op atomic_addx4_elem_op atomic_addx4_ret_elem_op atomic_load_elem_op
    atomic_max_elem_op atomic_max_ret_elem_op atomic_min_elem_op atomic_min_ret_elem_op
    atomic_or_elem_op atomic_store_elem_op atomicadd atomicmax atomicmin ballot ballot_sync
    block_rank_in_cluster c2d_im2col clamp_symmetric clc_get_first_ctaid_x clc_get_first_ctaid_y
    clc_get_first_ctaid_z clc_is_canceled clc_try_cancel clc_try_cancel_multicast cluster_arrive
    cluster_arrive_relaxed cluster_sync cluster_wait conflict_hint cooperative_tensor_fill
    cooperative_tensor_load cooperative_tensor_multiply_accumulate cooperative_tensor_store copy
    create_barriers create_list_of_mbarrier create_tma_descriptor create_tma_im2col_descriptor
    cummax cumsum deallocate_tmem device_assert device_assert_with_msg ds_read_tr16_b64
    ds_read_tr8_b64 fadd2 fast_rcp fence_proxy_async fill finalize_reducer finalize_reducer_v2 fma
    fma2 fmul fmul2 gemm gemm_blockscaled gemm_py gemm_sp gemm_sp_py get_lane_idx get_mbarrier
    get_warp_group_idx get_warp_idx get_warp_idx_sync ieee_add ieee_fdiv ieee_fmaf ieee_frcp
    ieee_frsqrt ieee_fsqrt ieee_mul ieee_sub im2col increase_descriptor_offset infinity
    initialize_tcgen05_descriptor initialize_wgmma_descriptor launch_thread_idx ldg128 ldg256
    ldg32 ldg64 lds128 lds32 lds64 loop_break match_all_sync match_any_sync max2 max2_nan max_nan
    mbarrier_expect_tx mbarrier_wait_parity min2 min2_nan min_nan mul2 mvb_stage_index
    named_barrier_arrive no_set_max_nreg pack_b16 pack_b8x4 pdl_sync pdl_trigger pow_of_int
    prefetch_l1 prefetch_l2 prefetch_tma_descriptor prefetchu_l1 ptx_arrive_barrier
    ptx_arrive_barrier_expect_tx ptx_arrive_cluster_barrier ptx_cluster_store ptx_commit_group
    ptx_cp_async ptx_cp_async_barrier ptx_cp_async_barrier_noinc ptx_cp_async_bulk
    ptx_deallocate_tensor_memory ptx_fence_barrier_init ptx_init_barrier_thread_count
    ptx_init_tensor_memory ptx_ldg32 ptx_ldmatrix ptx_mma_block_scale ptx_mma_sm70 ptx_mma_sp
    ptx_st_bulk_shared ptx_stmatrix ptx_tcgen05_cp_warpx4 ptx_tcgen05_mma_blockscaled_ss
    ptx_tcgen05_mma_ss ptx_tcgen05_mma_ts ptx_tcgen05_sf_warp_transpose ptx_wait_barrier
    ptx_wait_group ptx_wgmma_rs ptx_wgmma_sp_rs ptx_wgmma_sp_ss ptx_wgmma_ss reduce reducer_init
    reducer_update region rng_init rng_rand rng_rand_float round_ties_away_from_zero set_max_nreg
    shfl_down_sync shfl_sync shfl_up_sync shfl_xor_sync stg128 stg256 stg32 stg64 sts128 sts32
    sts64 sub2 sync_grid sync_warp syncthreads_and syncthreads_count syncthreads_or
    tcgen05_after_thread_sync tcgen05_before_thread_sync tcgen05_gemm tcgen05_gemm_blockscaled
    tcgen05_gemm_sp tcgen05_ld tcgen05_mma_arrive tcgen05_st tl_gemm tl_gemm_sp tl_shuffle_elect
    tma_copy tma_load tma_load_gather4 tma_load_im2col tma_load_multicast tma_store
    tma_store_arrive tma_store_cluster tma_store_scatter4 tma_store_wait transpose
    tvm_ffi_call_with_result tvm_mfma tvm_mfma_store tvm_rdna_wmma tvm_rdna_wmma_store wait_wgmma
    warp_reduce_bitand warp_reduce_bitor warp_reduce_max warp_reduce_min warp_reduce_sum
    warpgroup_arrive warpgroup_commit_batch warpgroup_fence_operand warpgroup_wait wgmma_gemm
    wgmma_gemm_sp
"""
NAMES = frozenset(_NAMES.split())
FAMILIES = ("ascend_", "tl.")  # those for Ascend devices


def is_operator(name: str) -> bool:
    return name in NAMES or name.startswith(FAMILIES)


def is_tilelang(function: Node) -> bool:
    """Whether a function has one of TileLang's attributes, blocks or operators."""
    if not (isinstance(function, PrimFunc) and function.attrs.get("s_tir")):
        return False
    return any(str(key).startswith("tl.") for key in function.attrs) or any(
        map(_is_own, walk(function))
    )


def _is_own(node: Node) -> bool:
    if name := op_name(node):
        return is_operator(name.removeprefix("tirx."))
    if isinstance(node, AttrStmt):  # TVM's own pragmas stand on an IterVar or a number
        return node.attr_key == "pragma_unroll_explicit" and isinstance(node.node, Var)
    if isinstance(node, BufferType):
        return node.storage_scope in ("local.fragment", "local.var", "shared.barrier")
    return isinstance(node, SBlock) and node.name_hint == "tilelang_root"
