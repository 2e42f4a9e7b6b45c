" Vim syntax file for TVMScript, the text form of Apache TVM's Relax and TIR.
if exists("b:current_syntax")
  finish
endif
let b:current_syntax = "tvmscript"

" With the dot as a letter, `R.nn.relu` is one keyword, and Vim finds it by hash.
syntax iskeyword @,48-57,_,192-255,.

syntax keyword tvmscriptStatement as assert break continue global lambda nonlocal pass return with
syntax keyword tvmscriptStatement class def nextgroup=tvmscriptDefinition skipwhite
syntax keyword tvmscriptConditional elif else if
syntax keyword tvmscriptRepeat for while
syntax keyword tvmscriptInclude from import
syntax keyword tvmscriptWordOperator and in is not or
syntax keyword tvmscriptConstant False None True
syntax match tvmscriptDefinition /\k\+/ contained
syntax match tvmscriptDecorator /^\s*\zs@\k\+/
syntax match tvmscriptComment /#.*/ contains=@Spell

syntax match tvmscriptNumber /\v<%(0[xXoObB]\w+|\.?\d[0-9_.]*%([eE][-+]?\d+)?)/
syntax match tvmscriptEscape /\\\_./ contained
syntax region tvmscriptString start=/\z(["']\)/ end=/\z1\|$/ contains=tvmscriptEscape
syntax region tvmscriptString start=/\z("""\|'''\)/ end=/\z1/ contains=tvmscriptEscape

" A metadata table is one long string, so only a definition is a safe place to start from.
syntax sync match tvmscriptSync grouphere NONE /^\s*\%(def\|class\)\s/

highlight default link tvmscriptStatement Statement
highlight default link tvmscriptConditional Conditional
highlight default link tvmscriptRepeat Repeat
highlight default link tvmscriptInclude Include
highlight default link tvmscriptWordOperator Operator
highlight default link tvmscriptConstant Constant
highlight default link tvmscriptDefinition Function
highlight default link tvmscriptDecorator PreProc
highlight default link tvmscriptComment Comment
highlight default link tvmscriptNumber Number
highlight default link tvmscriptEscape SpecialChar
highlight default link tvmscriptString String
highlight default link tvmscriptType Type
highlight default link tvmscriptForm Keyword
highlight default link tvmscriptOperator Function

" The rest is written by generate.py, from irdsl's tables.
syntax match tvmscriptType /\v<T\.%(bool|handle|%(u?int|b?float)[0-9]+%(_e[0-9]m[0-9][a-z0-9]*)?%(x[0-9]+)?)>/
syntax keyword tvmscriptForm I.function_names I.ir_module I.lookup_vdevice I.meta_var I.module_attrs
syntax keyword tvmscriptForm I.module_get_attr I.module_global_infos I.module_set_attr I.node
syntax keyword tvmscriptForm I.omitted_metadata I.pyfunc
syntax keyword tvmscriptOperator I.bytes I.dummy_global_info I.load_json I.vdevice
syntax keyword tvmscriptType I.GlobalVar I.Op I.PointerType I.PrimType I.Range I.StringImm
syntax keyword tvmscriptType I.StringType I.TupleType I.TypeVar I.VDevice I.Var
syntax keyword tvmscriptForm R.const R.dataflow R.dist.DTensor R.dist.const R.emit R.emit_match_cast
syntax keyword tvmscriptForm R.emit_te R.emit_with_sinfo R.emit_with_ty R.emit_with_type R.func_attr
syntax keyword tvmscriptForm R.function R.inline R.macro R.output R.shape
syntax keyword tvmscriptOperator R.abs R.acos R.acosh R.add R.arange R.argmax R.argmin R.argsort
syntax keyword tvmscriptOperator R.asin R.asinh R.assert_op R.astype R.atan R.atan2 R.atanh
syntax keyword tvmscriptOperator R.bitwise_and R.bitwise_not R.bitwise_or R.bitwise_xor
syntax keyword tvmscriptOperator R.broadcast_to R.bucketize R.builtin.alloc_tensor
syntax keyword tvmscriptOperator R.builtin.stop_lift_params R.call_builtin_with_ctx
syntax keyword tvmscriptOperator R.call_dps_packed R.call_inplace_packed R.call_packed
syntax keyword tvmscriptOperator R.call_pure_packed R.call_py_func R.call_tir R.call_tir_inplace
syntax keyword tvmscriptOperator R.call_tir_with_grad R.ccl.allgather R.ccl.allreduce
syntax keyword tvmscriptOperator R.ccl.broadcast_from_worker0 R.ccl.scatter_from_worker0 R.ceil
syntax keyword tvmscriptOperator R.clip R.collapse_sum_like R.collapse_sum_to R.concat R.cos R.cosh
syntax keyword tvmscriptOperator R.cpu R.cuda R.cumprod R.cumsum R.dequantize R.device R.device_mesh
syntax keyword tvmscriptOperator R.dist.annotate_sharding R.dist.call_tir R.dist.call_tir_local_view
syntax keyword tvmscriptOperator R.dist.device_mesh R.dist.redistribute
syntax keyword tvmscriptOperator R.dist.redistribute_replica_to_shard R.divide R.dtype
syntax keyword tvmscriptOperator R.dynamic_strided_slice R.einsum R.equal R.erf R.ewise_fma R.exp
syntax keyword tvmscriptOperator R.expand_dims R.ext_dev R.extern R.eye R.eye_like R.flatten R.flip
syntax keyword tvmscriptOperator R.floor R.floor_divide R.floor_mod R.full R.full_like
syntax keyword tvmscriptOperator R.gather_elements R.gather_nd R.grad.avg_pool2d_backward
syntax keyword tvmscriptOperator R.grad.end_checkpoint R.grad.max_pool2d_backward
syntax keyword tvmscriptOperator R.grad.nll_loss_backward R.grad.no_grad R.grad.start_checkpoint
syntax keyword tvmscriptOperator R.grad.take_backward R.greater R.greater_equal R.hamming_window
syntax keyword tvmscriptOperator R.hexagon R.hint_on_device R.image.affine_grid R.image.grid_sample
syntax keyword tvmscriptOperator R.image.resize2d R.image.resize3d R.index_put R.index_tensor
syntax keyword tvmscriptOperator R.inspect.tensor_byte_offset R.inspect.tensor_dtype_bits
syntax keyword tvmscriptOperator R.inspect.tensor_dtype_code R.inspect.tensor_dtype_lanes
syntax keyword tvmscriptOperator R.inspect.tensor_elem_offset R.inspect.tensor_ndim
syntax keyword tvmscriptOperator R.inspect.tensor_shape_i R.inspect.tensor_stride_i R.invoke_closure
syntax keyword tvmscriptOperator R.invoke_pure_closure R.isfinite R.isinf R.isnan R.layout_transform
syntax keyword tvmscriptOperator R.left_shift R.less R.less_equal R.linear R.log R.log_add_exp
syntax keyword tvmscriptOperator R.logical_and R.logical_not R.logical_or R.logical_xor
syntax keyword tvmscriptOperator R.make_closure R.match_cast R.matmul R.max R.maximum R.mean
syntax keyword tvmscriptOperator R.median R.memory.alloc_storage R.memory.alloc_tensor
syntax keyword tvmscriptOperator R.memory.ensure_zero_offset R.memory.kill_storage
syntax keyword tvmscriptOperator R.memory.kill_tensor R.memory.view R.meshgrid R.metal R.min
syntax keyword tvmscriptOperator R.minimum R.mod R.multinomial_from_uniform R.multiply R.negative
syntax keyword tvmscriptOperator R.nn.adaptive_avg_pool1d R.nn.adaptive_avg_pool2d
syntax keyword tvmscriptOperator R.nn.adaptive_avg_pool3d R.nn.attention R.nn.attention_bias
syntax keyword tvmscriptOperator R.nn.attention_var_len R.nn.avg_pool1d R.nn.avg_pool2d
syntax keyword tvmscriptOperator R.nn.avg_pool3d R.nn.batch_flatten R.nn.batch_norm R.nn.conv1d
syntax keyword tvmscriptOperator R.nn.conv1d_transpose R.nn.conv2d R.nn.conv2d_transpose R.nn.conv3d
syntax keyword tvmscriptOperator R.nn.conv3d_transpose R.nn.cross_entropy_with_logits R.nn.dropout
syntax keyword tvmscriptOperator R.nn.gelu R.nn.gelu_tanh R.nn.group_norm R.nn.instance_norm
syntax keyword tvmscriptOperator R.nn.layer_norm R.nn.leakyrelu R.nn.log_softmax R.nn.max_pool1d
syntax keyword tvmscriptOperator R.nn.max_pool2d R.nn.max_pool3d R.nn.nll_loss R.nn.pad
syntax keyword tvmscriptOperator R.nn.pixel_shuffle R.nn.prelu R.nn.relu R.nn.relu6 R.nn.rms_norm
syntax keyword tvmscriptOperator R.nn.selu R.nn.silu R.nn.softmax R.nn.softplus R.nonzero
syntax keyword tvmscriptOperator R.not_equal R.null_value R.one_hot R.ones R.ones_like R.opencl
syntax keyword tvmscriptOperator R.outer R.permute_dims R.power R.prim_value R.print R.prod
syntax keyword tvmscriptOperator R.quantize R.repeat R.reshape R.reverse_sequence R.right_shift
syntax keyword tvmscriptOperator R.rocm R.round R.rsqrt R.scatter_elements R.scatter_nd R.shape_of
syntax keyword tvmscriptOperator R.shape_to_tensor R.sigmoid R.sign R.sin R.sinh R.size
syntax keyword tvmscriptOperator R.slice_scatter R.sort R.split R.sqrt R.square R.squeeze R.stack
syntax keyword tvmscriptOperator R.std R.str R.strided_slice R.subtract R.sum R.take R.tan R.tanh
syntax keyword tvmscriptOperator R.tensor_to_shape R.tile R.to_vdevice R.topk R.tril R.triu R.trunc
syntax keyword tvmscriptOperator R.tuple R.unique R.variance R.vision.all_class_non_max_suppression
syntax keyword tvmscriptOperator R.vision.get_valid_counts R.vision.multibox_transform_loc
syntax keyword tvmscriptOperator R.vision.non_max_suppression R.vision.roi_align R.vision.roi_pool
syntax keyword tvmscriptOperator R.vm.alloc_storage R.vm.alloc_tensor R.vm.call_tir_dyn
syntax keyword tvmscriptOperator R.vm.kill_object R.vpi R.vulkan R.webgpu R.where R.with_type
syntax keyword tvmscriptOperator R.wrap_param R.zeros R.zeros_like
syntax keyword tvmscriptType R.Any R.AnyType R.BindingBlock R.Call R.Callable R.DTensor R.ExternFunc
syntax keyword tvmscriptType R.FuncStructInfo R.FuncType R.Object R.ObjectStructInfo R.Prim
syntax keyword tvmscriptType R.PrimStructInfo R.PrimValue R.Range R.SeqExpr R.Shape R.ShapeExpr
syntax keyword tvmscriptType R.ShapeStructInfo R.ShapeType R.StringImm R.Tensor R.TensorStructInfo
syntax keyword tvmscriptType R.TensorType R.Tuple R.TupleGetItem R.TupleStructInfo R.TupleType
syntax keyword tvmscriptForm T.alloc_buffer T.alloc_local T.alloc_scalar T.alloc_shared T.axis.R
syntax keyword tvmscriptForm T.axis.S T.axis.opaque T.axis.reduce T.axis.remap T.axis.scan
syntax keyword tvmscriptForm T.axis.spatial T.bind T.block T.block_attr T.buffer T.buffer_decl
syntax keyword tvmscriptForm T.buffer_store T.buffer_var T.call_kernel T.comm_reducer T.decl_buffer
syntax keyword tvmscriptForm T.decl_scalar T.env_thread T.func_attr T.grid T.index_map T.init
syntax keyword tvmscriptForm T.inline T.launch_thread T.let T.local_scalar T.macro T.match_buffer
syntax keyword tvmscriptForm T.meta_var T.parallel T.prim_func T.ptr T.reads T.sblock
syntax keyword tvmscriptForm T.sblock_alloc_buffer T.sblock_attr T.serial T.shared_scalar T.smem
syntax keyword tvmscriptForm T.thread_binding T.tmem T.unroll T.vectorized T.where T.writes
syntax keyword tvmscriptOperator T.abs T.acos T.acosh T.address_of T.all T.any T.anylist_getitem
syntax keyword tvmscriptOperator T.anylist_resetitem T.anylist_setitem_call_cpacked
syntax keyword tvmscriptOperator T.anylist_setitem_call_packed T.asin T.asinh T.assume T.atan
syntax keyword tvmscriptOperator T.atan2 T.atanh T.atomic_add T.attr T.bitwise_and T.bitwise_not
syntax keyword tvmscriptOperator T.bitwise_or T.bitwise_xor T.break_loop T.broadcast T.buffer_offset
syntax keyword tvmscriptOperator T.bx T.by T.bz T.call_cpacked T.call_cpacked_lowered T.call_extern
syntax keyword tvmscriptOperator T.call_ffi_kernel T.call_intrin T.call_llvm_intrin
syntax keyword tvmscriptOperator T.call_llvm_pure_intrin T.call_packed T.call_packed_lowered
syntax keyword tvmscriptOperator T.call_pure_extern T.call_spirv_pure_glsl450 T.cast T.cbx T.cby
syntax keyword tvmscriptOperator T.cbz T.ceil T.ceildiv T.cluster.add T.cluster.binary_chain
syntax keyword tvmscriptOperator T.cluster.binary_reduce T.cluster.cast T.cluster.copy
syntax keyword tvmscriptOperator T.cluster.copy_async T.cluster.exp T.cluster.exp2 T.cluster.fdiv
syntax keyword tvmscriptOperator T.cluster.fill T.cluster.fma T.cluster.gemm T.cluster.gemm_async
syntax keyword tvmscriptOperator T.cluster.log2 T.cluster.max T.cluster.maximum T.cluster.memset
syntax keyword tvmscriptOperator T.cluster.min T.cluster.minimum T.cluster.mul
syntax keyword tvmscriptOperator T.cluster.permute_layout T.cluster.reciprocal
syntax keyword tvmscriptOperator T.cluster.reduce_negate T.cluster.select T.cluster.silu
syntax keyword tvmscriptOperator T.cluster.sqrt T.cluster.sub T.cluster.sum T.cluster.unary_reduce
syntax keyword tvmscriptOperator T.cluster.zero T.cluster_id T.clz T.const T.continue_loop
syntax keyword tvmscriptOperator T.cooperative_tensor_fill T.cooperative_tensor_load
syntax keyword tvmscriptOperator T.cooperative_tensor_multiply_accumulate T.cooperative_tensor_store
syntax keyword tvmscriptOperator T.copysign T.cos T.cosh T.cta.add T.cta.binary_chain
syntax keyword tvmscriptOperator T.cta.binary_reduce T.cta.cast T.cta.copy T.cta.copy_async
syntax keyword tvmscriptOperator T.cta.exp T.cta.exp2 T.cta.fdiv T.cta.fill T.cta.fma T.cta.gemm
syntax keyword tvmscriptOperator T.cta.gemm_async T.cta.log2 T.cta.max T.cta.maximum T.cta.memset
syntax keyword tvmscriptOperator T.cta.min T.cta.minimum T.cta.mul T.cta.permute_layout
syntax keyword tvmscriptOperator T.cta.reciprocal T.cta.reduce_negate T.cta.select T.cta.silu
syntax keyword tvmscriptOperator T.cta.sqrt T.cta.sub T.cta.sum T.cta.unary_reduce T.cta.zero
syntax keyword tvmscriptOperator T.cta_id T.cta_id_in_cluster T.cta_id_in_pair T.cuda.__activemask
syntax keyword tvmscriptOperator T.cuda.__shfl_down_sync T.cuda.__shfl_sync T.cuda.__shfl_up_sync
syntax keyword tvmscriptOperator T.cuda.__shfl_xor_sync T.cuda.any_sync T.cuda.atomic_add
syntax keyword tvmscriptOperator T.cuda.atomic_cas T.cuda.ballot_sync T.cuda.bfloat1622float2
syntax keyword tvmscriptOperator T.cuda.bfloat162float T.cuda.clock64 T.cuda.cluster_sync
syntax keyword tvmscriptOperator T.cuda.cta_max T.cuda.cta_min T.cuda.cta_reduce T.cuda.cta_sum
syntax keyword tvmscriptOperator T.cuda.cta_sync T.cuda.cvta_generic_to_shared T.cuda.elect_sync
syntax keyword tvmscriptOperator T.cuda.fadd2_rn T.cuda.fdividef T.cuda.ffs_u32
syntax keyword tvmscriptOperator T.cuda.float22bfloat162_rn T.cuda.float22bfloat162_rn_from_float2
syntax keyword tvmscriptOperator T.cuda.float22half2 T.cuda.float2_x T.cuda.float2_y
syntax keyword tvmscriptOperator T.cuda.float8tohalf8 T.cuda.float_as_uint T.cuda.fmul2_rn
syntax keyword tvmscriptOperator T.cuda.fp8x4_e4m3_from_float4 T.cuda.func_call T.cuda.get_tmem_addr
syntax keyword tvmscriptOperator T.cuda.grid_sync T.cuda.half2float T.cuda.half8tofloat8
syntax keyword tvmscriptOperator T.cuda.hmax2 T.cuda.hmin2 T.cuda.iket.mark
syntax keyword tvmscriptOperator T.cuda.iket.official_event T.cuda.iket.range_end
syntax keyword tvmscriptOperator T.cuda.iket.range_pop T.cuda.iket.range_push
syntax keyword tvmscriptOperator T.cuda.iket.range_start T.cuda.iket.sentinel_token T.cuda.ldg
syntax keyword tvmscriptOperator T.cuda.make_float2 T.cuda.mbarrier_wait
syntax keyword tvmscriptOperator T.cuda.mbarrier_wait_acquire_cluster T.cuda.mma_fill
syntax keyword tvmscriptOperator T.cuda.mma_fill_legacy T.cuda.mma_store T.cuda.mma_store_legacy
syntax keyword tvmscriptOperator T.cuda.mov_sreg T.cuda.nano_sleep T.cuda.printf
syntax keyword tvmscriptOperator T.cuda.reduce_add_sync_u32 T.cuda.reduce_min_sync_u32
syntax keyword tvmscriptOperator T.cuda.runtime_instr_desc T.cuda.sm100_2sm_leader_smem_addr
syntax keyword tvmscriptOperator T.cuda.smem_addr_from_uint64 T.cuda.syncthreads_and
syntax keyword tvmscriptOperator T.cuda.syncthreads_or T.cuda.tcgen05.encode_instr_descriptor
syntax keyword tvmscriptOperator T.cuda.tcgen05.encode_instr_descriptor_block_scaled
syntax keyword tvmscriptOperator T.cuda.tcgen05.encode_matrix_descriptor T.cuda.thread_fence
syntax keyword tvmscriptOperator T.cuda.thread_rank T.cuda.timer_end T.cuda.timer_finalize
syntax keyword tvmscriptOperator T.cuda.timer_init T.cuda.timer_start T.cuda.trap_when_assert_failed
syntax keyword tvmscriptOperator T.cuda.uint_as_float T.cuda.wait_until T.cuda.warp_max
syntax keyword tvmscriptOperator T.cuda.warp_min T.cuda.warp_reduce T.cuda.warp_sum T.cuda.warp_sync
syntax keyword tvmscriptOperator T.cuda.warpgroup_sync T.cuda.wgmma.encode_matrix_descriptor
syntax keyword tvmscriptOperator T.cuda.wgmma.noop_barrier T.device_entry T.div T.dma_copy
syntax keyword tvmscriptOperator T.dma_end_group T.dma_start_group T.dma_wait T.dp4a
syntax keyword tvmscriptOperator T.end_profile_intrinsic T.erf T.evaluate T.exp T.exp10 T.exp2
syntax keyword tvmscriptOperator T.fabs T.filter T.floor T.floordiv T.floormod T.fma T.fmod
syntax keyword tvmscriptOperator T.get_active_lane_mask T.handle_add_byte_offset T.hint T.hypot
syntax keyword tvmscriptOperator T.if_then_else T.ignore_loop_partition T.indexdiv T.indexmod
syntax keyword tvmscriptOperator T.infinity T.isfinite T.isinf T.isnan T.isnullptr T.iter_var
syntax keyword tvmscriptOperator T.lane_id T.laneid T.ldexp T.likely T.llvm_lookup_intrinsic_id
syntax keyword tvmscriptOperator T.log T.log10 T.log1p T.log2 T.lookup_param T.m T.masked_load
syntax keyword tvmscriptOperator T.masked_store T.max T.max_value
syntax keyword tvmscriptOperator T.metal.make_filled_simdgroup_matrix T.metal.simd_shuffle
syntax keyword tvmscriptOperator T.metal.simd_shuffle_down T.metal.simd_shuffle_up
syntax keyword tvmscriptOperator T.metal.simdgroup_load T.metal.simdgroup_multiply_accumulate
syntax keyword tvmscriptOperator T.metal.simdgroup_store T.min T.min_value T.mma_fill T.mma_store
syntax keyword tvmscriptOperator T.nd_mem_alloc_with_scope T.nearbyint T.nextafter T.nki.activation
syntax keyword tvmscriptOperator T.nki.activation_reduce T.nki.affine_select T.nki.identity
syntax keyword tvmscriptOperator T.nki.load T.nki.matmul T.nki.memset T.nki.reciprocal
syntax keyword tvmscriptOperator T.nki.scalar_tensor_scalar T.nki.scalar_tensor_tensor T.nki.store
syntax keyword tvmscriptOperator T.nki.tensor_copy T.nki.tensorreduce T.nki.tensorscalar
syntax keyword tvmscriptOperator T.nki.tensorscalar_reduce T.nki.tensortensor T.nvshmem.barrier_all
syntax keyword tvmscriptOperator T.nvshmem.fence T.nvshmem.getmem_nbi T.nvshmem.getmem_nbi.block
syntax keyword tvmscriptOperator T.nvshmem.getmem_nbi.warp T.nvshmem.my_pe T.nvshmem.n_pes
syntax keyword tvmscriptOperator T.nvshmem.putmem_nbi T.nvshmem.putmem_nbi.block
syntax keyword tvmscriptOperator T.nvshmem.putmem_nbi.warp T.nvshmem.putmem_signal_nbi
syntax keyword tvmscriptOperator T.nvshmem.putmem_signal_nbi.block T.nvshmem.putmem_signal_nbi.warp
syntax keyword tvmscriptOperator T.nvshmem.quiet T.nvshmem.signal_op T.nvshmem.wait_until T.popcount
syntax keyword tvmscriptOperator T.pow T.prefetch T.print_buffer T.ptr_byte_offset T.ptx.abs
syntax keyword tvmscriptOperator T.ptx.activemask T.ptx.add T.ptx.addr T.ptx.and_
syntax keyword tvmscriptOperator T.ptx.applypriority T.ptx.atom T.ptx.bar T.ptx.barrier T.ptx.bfe
syntax keyword tvmscriptOperator T.ptx.bfi T.ptx.bfind T.ptx.bmsk T.ptx.brev T.ptx.clmad
syntax keyword tvmscriptOperator T.ptx.clusterlaunchcontrol T.ptx.clz T.ptx.cnot T.ptx.copysign
syntax keyword tvmscriptOperator T.ptx.cos T.ptx.cp T.ptx.createpolicy T.ptx.cvt T.ptx.cvt_pack
syntax keyword tvmscriptOperator T.ptx.cvta T.ptx.discard T.ptx.div T.ptx.dp2a T.ptx.dp4a
syntax keyword tvmscriptOperator T.ptx.elect_sync T.ptx.ex2 T.ptx.fabric T.ptx.fence T.ptx.fma
syntax keyword tvmscriptOperator T.ptx.fns T.ptx.getctarank T.ptx.griddepcontrol T.ptx.isspacep
syntax keyword tvmscriptOperator T.ptx.ld T.ptx.ldmatrix T.ptx.ldmatrix_legacy T.ptx.ldu T.ptx.lg2
syntax keyword tvmscriptOperator T.ptx.lop3 T.ptx.mad T.ptx.mad24 T.ptx.mapa T.ptx.match T.ptx.max
syntax keyword tvmscriptOperator T.ptx.mbarrier T.ptx.min T.ptx.mma T.ptx.mma.legacy T.ptx.mov
syntax keyword tvmscriptOperator T.ptx.movmatrix T.ptx.mul T.ptx.mul24 T.ptx.multimem_cp
syntax keyword tvmscriptOperator T.ptx.multimem_ld_reduce T.ptx.multimem_red
syntax keyword tvmscriptOperator T.ptx.multimem_red_async T.ptx.multimem_st T.ptx.multimem_st_async
syntax keyword tvmscriptOperator T.ptx.neg T.ptx.not_ T.ptx.or_ T.ptx.popc T.ptx.pred T.ptx.prefetch
syntax keyword tvmscriptOperator T.ptx.prefetchu T.ptx.prmt T.ptx.rcp T.ptx.red T.ptx.red_async
syntax keyword tvmscriptOperator T.ptx.redux_sync T.ptx.rem T.ptx.rsqrt T.ptx.sad T.ptx.selp
syntax keyword tvmscriptOperator T.ptx.set T.ptx.setmaxnreg T.ptx.setp T.ptx.shf T.ptx.shfl_sync
syntax keyword tvmscriptOperator T.ptx.shl T.ptx.shr T.ptx.sin T.ptx.slct T.ptx.spcompress
syntax keyword tvmscriptOperator T.ptx.spdecompress T.ptx.sqrt T.ptx.st T.ptx.st_async T.ptx.st_bulk
syntax keyword tvmscriptOperator T.ptx.stmatrix T.ptx.sub T.ptx.szext T.ptx.tanh T.ptx.tcgen05
syntax keyword tvmscriptOperator T.ptx.tensormap_cp_fenceproxy T.ptx.tensormap_replace T.ptx.testp
syntax keyword tvmscriptOperator T.ptx.vote_sync T.ptx.wgmma T.ptx.xor T.ptx_ldmatrix
syntax keyword tvmscriptOperator T.ptx_legacy.ldmatrix T.ptx_legacy.mma T.ptx_mma T.q_multiply_shift
syntax keyword tvmscriptOperator T.q_multiply_shift_per_axis T.ramp T.reduce T.reinterpret T.ret
syntax keyword tvmscriptOperator T.round T.rsqrt T.s_tir.cp_async_raw T.s_tir.cp_async_raw.legacy
syntax keyword tvmscriptOperator T.s_tir.ldg32 T.scope_id T.selector T.shift_left T.shift_right
syntax keyword tvmscriptOperator T.sigmoid T.sin T.sinh T.sqrt T.start_profile_intrinsic
syntax keyword tvmscriptOperator T.static_assert T.tan T.tanh T.target T.tensormap_encode_tiled
syntax keyword tvmscriptOperator T.texture2d_load T.texture2d_store T.thread.add
syntax keyword tvmscriptOperator T.thread.binary_chain T.thread.binary_reduce T.thread.cast
syntax keyword tvmscriptOperator T.thread.copy T.thread.copy_async T.thread.exp T.thread.exp2
syntax keyword tvmscriptOperator T.thread.fdiv T.thread.fill T.thread.fma T.thread.gemm
syntax keyword tvmscriptOperator T.thread.gemm_async T.thread.log2 T.thread.max T.thread.maximum
syntax keyword tvmscriptOperator T.thread.memset T.thread.min T.thread.minimum T.thread.mul
syntax keyword tvmscriptOperator T.thread.permute_layout T.thread.reciprocal T.thread.reduce_negate
syntax keyword tvmscriptOperator T.thread.select T.thread.silu T.thread.sqrt T.thread.sub
syntax keyword tvmscriptOperator T.thread.sum T.thread.unary_reduce T.thread.zero T.thread_id
syntax keyword tvmscriptOperator T.thread_id_in_wg T.thread_return T.tid_in_wg T.tile.add
syntax keyword tvmscriptOperator T.tile.binary_chain T.tile.binary_reduce T.tile.cast T.tile.copy
syntax keyword tvmscriptOperator T.tile.copy_async T.tile.exp T.tile.exp2 T.tile.fdiv T.tile.fill
syntax keyword tvmscriptOperator T.tile.fma T.tile.gemm T.tile.gemm_async T.tile.log2 T.tile.max
syntax keyword tvmscriptOperator T.tile.maximum T.tile.memset T.tile.min T.tile.minimum T.tile.mul
syntax keyword tvmscriptOperator T.tile.permute_layout T.tile.reciprocal T.tile.reduce_negate
syntax keyword tvmscriptOperator T.tile.select T.tile.silu T.tile.sqrt T.tile.sub T.tile.sum
syntax keyword tvmscriptOperator T.tile.unary_reduce T.tile.zero T.trunc T.truncdiv T.truncmod
syntax keyword tvmscriptOperator T.tvm_access_ptr T.tvm_bmma_sync T.tvm_call_cpacked
syntax keyword tvmscriptOperator T.tvm_call_cpacked_lowered T.tvm_call_packed
syntax keyword tvmscriptOperator T.tvm_call_packed_lowered T.tvm_call_trace_packed
syntax keyword tvmscriptOperator T.tvm_call_trace_packed_lowered T.tvm_context_id
syntax keyword tvmscriptOperator T.tvm_fill_fragment T.tvm_global_barrier_kinit
syntax keyword tvmscriptOperator T.tvm_kernel_replace_point T.tvm_load_matrix_sync T.tvm_mma_sync
syntax keyword tvmscriptOperator T.tvm_stack_alloca T.tvm_stack_make_array T.tvm_stack_make_shape
syntax keyword tvmscriptOperator T.tvm_static_handle T.tvm_storage_sync T.tvm_store_matrix_sync
syntax keyword tvmscriptOperator T.tvm_struct_get T.tvm_struct_set T.tvm_thread_allreduce
syntax keyword tvmscriptOperator T.tvm_thread_invariant T.tvm_throw_last_error T.tvm_tuple
syntax keyword tvmscriptOperator T.tvm_warp_activemask T.tvm_warp_shuffle T.tvm_warp_shuffle_down
syntax keyword tvmscriptOperator T.tvm_warp_shuffle_up T.tvm_warp_shuffle_xor T.tx T.type_annotation
syntax keyword tvmscriptOperator T.undef T.var T.vectorcombine T.vectorhigh T.vectorlow T.vscale
syntax keyword tvmscriptOperator T.warp.add T.warp.binary_chain T.warp.binary_reduce T.warp.cast
syntax keyword tvmscriptOperator T.warp.copy T.warp.copy_async T.warp.exp T.warp.exp2 T.warp.fdiv
syntax keyword tvmscriptOperator T.warp.fill T.warp.fma T.warp.gemm T.warp.gemm_async T.warp.log2
syntax keyword tvmscriptOperator T.warp.max T.warp.maximum T.warp.memset T.warp.min T.warp.minimum
syntax keyword tvmscriptOperator T.warp.mul T.warp.permute_layout T.warp.reciprocal
syntax keyword tvmscriptOperator T.warp.reduce_negate T.warp.select T.warp.silu T.warp.sqrt
syntax keyword tvmscriptOperator T.warp.sub T.warp.sum T.warp.unary_reduce T.warp.zero T.warp_id
syntax keyword tvmscriptOperator T.warp_id_in_wg T.warpgroup.add T.warpgroup.binary_chain
syntax keyword tvmscriptOperator T.warpgroup.binary_reduce T.warpgroup.cast T.warpgroup.copy
syntax keyword tvmscriptOperator T.warpgroup.copy_async T.warpgroup.exp T.warpgroup.exp2
syntax keyword tvmscriptOperator T.warpgroup.fdiv T.warpgroup.fill T.warpgroup.fma T.warpgroup.gemm
syntax keyword tvmscriptOperator T.warpgroup.gemm_async T.warpgroup.log2 T.warpgroup.max
syntax keyword tvmscriptOperator T.warpgroup.maximum T.warpgroup.memset T.warpgroup.min
syntax keyword tvmscriptOperator T.warpgroup.minimum T.warpgroup.mul T.warpgroup.permute_layout
syntax keyword tvmscriptOperator T.warpgroup.reciprocal T.warpgroup.reduce_negate T.warpgroup.select
syntax keyword tvmscriptOperator T.warpgroup.silu T.warpgroup.sqrt T.warpgroup.sub T.warpgroup.sum
syntax keyword tvmscriptOperator T.warpgroup.unary_reduce T.warpgroup.zero T.warpgroup_id T.warpid
syntax keyword tvmscriptOperator T.webgpu.subgroup_shuffle T.webgpu.subgroup_shuffle_down
syntax keyword tvmscriptOperator T.webgpu.subgroup_shuffle_up T.wg.add T.wg.binary_chain
syntax keyword tvmscriptOperator T.wg.binary_reduce T.wg.cast T.wg.copy T.wg.copy_async T.wg.exp
syntax keyword tvmscriptOperator T.wg.exp2 T.wg.fdiv T.wg.fill T.wg.fma T.wg.gemm T.wg.gemm_async
syntax keyword tvmscriptOperator T.wg.log2 T.wg.max T.wg.maximum T.wg.memset T.wg.min T.wg.minimum
syntax keyword tvmscriptOperator T.wg.mul T.wg.permute_layout T.wg.reciprocal T.wg.reduce_negate
syntax keyword tvmscriptOperator T.wg.select T.wg.silu T.wg.sqrt T.wg.sub T.wg.sum T.wg.unary_reduce
syntax keyword tvmscriptOperator T.wg.zero T.wg_local_layout T.wg_reg_tile T.wgid T.wid_in_wg
syntax keyword tvmscriptType T.Add T.And T.Assert T.Axis.Bank T.Axis.F T.Axis.P T.Axis.TCol
syntax keyword tvmscriptType T.Axis.TLane T.Axis.bx T.Axis.by T.Axis.bz T.Axis.cbx T.Axis.cby
syntax keyword tvmscriptType T.Axis.cbz T.Axis.get T.Axis.laneid T.Axis.m T.Axis.tid_in_wg T.Axis.tx
syntax keyword tvmscriptType T.Axis.warpid T.Axis.wgid T.Axis.wid_in_wg T.Bank T.Bind T.BitwiseAnd
syntax keyword tvmscriptType T.BitwiseNot T.BitwiseOr T.BitwiseXor T.Broadcast T.Buffer T.BufferLoad
syntax keyword tvmscriptType T.Call T.Cast T.CommReducer T.ComposeLayout T.Div T.EQ T.ExecScope T.F
syntax keyword tvmscriptType T.FloatImm T.FloorDiv T.FloorMod T.GE T.GT T.IntImm T.Iter T.LE
syntax keyword tvmscriptType T.LShift T.LT T.Let T.Max T.Min T.Mod T.Mul T.NE T.Not T.Or T.P T.Ptr
syntax keyword tvmscriptType T.R T.RShift T.Ramp T.Range T.Reduce T.Return T.S T.Select T.Shuffle
syntax keyword tvmscriptType T.StringImm T.Sub T.TCol T.TLane T.TVMBackendAllocWorkspace
syntax keyword tvmscriptType T.TVMBackendAnyListMoveFromPackedReturn T.TVMBackendAnyListSetPackedArg
syntax keyword tvmscriptType T.TVMBackendFreeWorkspace T.TensorMap T.TileLayout T.Tuple T.Var
syntax keyword tvmscriptType T.bfloat16 T.bool T.float16 T.float32 T.float4_e2m1fn T.float64
syntax keyword tvmscriptType T.float6_e2m3fn T.float6_e3m2fn T.float8_e3m4 T.float8_e4m3
syntax keyword tvmscriptType T.float8_e4m3b11fnuz T.float8_e4m3fn T.float8_e4m3fnuz T.float8_e5m2
syntax keyword tvmscriptType T.float8_e5m2fnuz T.float8_e8m0fnu T.handle T.int16 T.int32 T.int64
syntax keyword tvmscriptType T.int8 T.uint16 T.uint32 T.uint64 T.uint8
