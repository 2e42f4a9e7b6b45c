"""The rows that tell the versions apart. Names are as a script has them."""

from typing import NamedTuple

from irdsl.ir.dtype import OLD_NAMES, SMALL_FLOATS

from . import NEWEST, OLDEST, Version

# Nodes hold what the newest version no longer has as attributes or annotations under these keys,
# so it is compared, printed and read back like any other. A conversion gives it its old spelling,
# drops it where that changes nothing, or refuses it.
SCOPE = "legacy.scope"  # around a definition or an assertion that ends before its sequence does
REALIZE = "legacy.realize"  # its node is the buffer, ranges and condition; its value the scope
SIZE_VARIABLES = "legacy.size_vars"  # of a function
CONDITION = "legacy.condition"  # of an allocation
ELEMENTS = "legacy.elements"  # of a T.allocate_const
UNDECLARED = "legacy.undeclared"  # an allocation that is only a T.Buffer that nothing defines


class Renamed(NamedTuple):
    """Up to the version `until`, what is now `new` was `old`."""

    until: int
    old: str
    new: str


# Where a name changed twice, the later row comes first.
NAMES = (
    Renamed(26, "T.ptx.ldmatrix_legacy", "T.ptx_legacy.ldmatrix"),
    Renamed(26, "T.ptx.mma.legacy", "T.ptx_legacy.mma"),
    Renamed(25, "R.Object", "R.Any"),
    Renamed(24, "T.ptx_ldmatrix", "T.ptx_legacy.ldmatrix"),
    Renamed(24, "T.ptx_mma", "T.ptx_legacy.mma"),
    Renamed(24, "T.mma_fill", "T.cuda.mma_fill_legacy"),
    Renamed(24, "T.mma_store", "T.cuda.mma_store_legacy"),
    Renamed(23, "T.block", "T.sblock"),
    Renamed(23, "T.block_attr", "T.sblock_attr"),
    Renamed(23, "T.alloc_buffer", "T.sblock_alloc_buffer"),
)
KEYWORDS = (
    Renamed(25, "out_sinfo", "out_ty"),
    Renamed(25, "sinfo_args", "ty_args"),
    Renamed(25, "struct_info", "ty"),
    Renamed(25, "annotate_struct_info", "annotate_ty"),
)
DEVICE_KEYWORDS = (Renamed(21, "dev_type", "device_type"), Renamed(21, "dev_id", "index"))
DTYPES = tuple(Renamed(19, old, new) for old, new in OLD_NAMES.items())
# The version that brought each dtype.
NEW_DTYPES = dict.fromkeys(SMALL_FLOATS, 21)
NEW_DTYPES |= {"float8_e4m3fn": 13, "float8_e5m2": 13, "float4_e2m1fn": 20}


def old_to_new(rows: tuple[Renamed, ...], version: Version) -> dict[str, str]:
    return {row.old: row.new for row in rows if version.minor <= row.until}


def new_to_old(rows: tuple[Renamed, ...], version: Version) -> dict[str, str]:
    return {new: old for old, new in old_to_new(rows, version).items()}


def new_key(key: object) -> object:
    """An attribute's key or an operator's name, which started with `tir.` up to 0.23."""
    return f"tirx.{key[4:]}" if isinstance(key, str) and key.startswith("tir.") else key


def old_key(key: object) -> object:
    return f"tir.{key[5:]}" if isinstance(key, str) and key.startswith("tirx.") else key


def dtype_name(dtype: str, version: Version) -> str:
    """How a version spells a dtype, which may have lanes."""
    element, x, lanes = dtype.partition("x")
    return new_to_old(DTYPES, version).get(element, element) + x + lanes


class Attribute(NamedTuple):
    """An operator has this attribute in some versions. In the others it acts as with `usual`."""

    operator: str
    name: str
    usual: object
    since: int = OLDEST.minor
    until: int = NEWEST.minor


ATTRIBUTES = (
    Attribute("R.layout_transform", "axis_separators", [], until=25),
    Attribute("R.layout_transform", "input_axis_separators", [], since=18, until=25),
    Attribute("R.ccl.allgather", "in_group", True, since=18),
    Attribute("R.ccl.allreduce", "in_group", True, since=18),
    Attribute("R.nn.batch_norm", "training", True, since=20),
    Attribute("R.take", "mode", "fast", since=22),
    Attribute("R.image.affine_grid", "align_corners", True, since=26),
    Attribute("R.vision.multibox_transform_loc", "apply_softmax", True, since=27),
)


class Operands(NamedTuple):
    """Before the version `since`, an operator took only `most` operands. The rest were `usual`."""

    since: int
    most: int
    usual: tuple[object, ...]


OPERANDS = {
    "R.hint_on_device": Operands(23, 2, ("global",)),
    "R.memory.alloc_tensor": Operands(23, 4, (0,)),
    "R.vm.alloc_tensor": Operands(23, 4, (0,)),
    "T.tvm_storage_sync": Operands(25, 1, (False, -1)),
}


class Default(NamedTuple):
    """Up to the version `until`, a parameter that was left out had this value."""

    until: int
    operator: str
    name: str
    value: object


DEFAULTS = (
    Default(20, "R.nn.avg_pool1d", "count_include_pad", False),
    Default(20, "R.nn.avg_pool3d", "count_include_pad", False),
    Default(20, "R.image.resize2d", "cubic_alpha", -0.5),
)

# The version that brought each name. One that ends in a dot stands for all names under it.
INTRODUCED = {
    16: """R. T.anylist_getitem T.anylist_resetitem T.anylist_setitem_call_cpacked
        T.anylist_setitem_call_packed T.tvm_thread_invariant T.vscale""",
    18: """R.left_shift R.right_shift R.memory.ensure_zero_offset R.memory.view R.scatter_nd
        R.multinomial_from_uniform T.dp4a T.get_active_lane_mask T.masked_load T.masked_store""",
    19: "R.eye R.eye_like R.floor_mod R.gather_elements R.gather_nd R.mod R.one_hot",
    20: "R.nn.selu R.nn.softplus T.ignore_loop_partition",
    21: """R.bucketize R.hamming_window R.index_put R.index_tensor R.log_add_exp R.meshgrid
        R.nn.attention_bias R.nn.instance_norm R.nn.pixel_shuffle R.nn.prelu R.nn.relu6 R.outer
        R.slice_scatter R.stack R.trunc T.handle_add_byte_offset""",
    22: "R.call_py_func T.break_loop T.continue_loop T.thread_return",
    23: "R.image.grid_sample R.median R.nonzero R.size R.vision.",
    24: """R.atan2 R.image.affine_grid R.image.resize3d R.nn.batch_flatten R.nn.conv3d_transpose
        R.vision.multibox_transform_loc R.vision.roi_align R.vision.roi_pool""",
    25: """R.vision.get_valid_counts R.vision.non_max_suppression T.cuda. T.metal. T.nki.
        T.nvshmem. T.ptx. T.webgpu. T.filter T.fma T.hint T.print_buffer T.ptr_byte_offset
        T.selector T.tvm_global_barrier_kinit T.tvm_kernel_replace_point T.tvm_warp_shuffle_xor
        T.TensorMap""",
    26: "R.reverse_sequence T.cuda.fdividef T.cuda.iket.",
    27: """T.s_tir. T.tensormap_encode_tiled T.Tuple T.cuda.any_sync T.cuda.elect_sync
        T.cuda.mbarrier_wait T.cuda.mbarrier_wait_acquire_cluster T.cuda.mov_sreg T.cuda.tcgen05.
        T.cuda.wait_until T.cuda.wgmma.""",
}
# The last version that had each name. A call of one is read as that of an unknown operator.
REMOVED = {
    23: "T.tvm_thread_context T.tvm_check_return",
    24: """T.create_barriers T.ptx_arrive_barrier T.ptx_arrive_barrier_expect_tx T.ptx_commit_group
        T.ptx_cp_async T.ptx_cp_async_barrier T.ptx_cp_async_bulk T.ptx_init_barrier_thread_count
        T.ptx_mma_sp T.ptx_wait_barrier T.ptx_wait_group""",
}


def absent_names(version: Version) -> set[str]:
    lists = [names for since, names in INTRODUCED.items() if version.minor < since]
    lists += [names for until, names in REMOVED.items() if version.minor > until]
    return {name for names in lists for name in names.split()}
