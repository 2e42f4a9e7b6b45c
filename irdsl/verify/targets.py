"""The kinds of target and the options that some version of TVM knows."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Literal

_KINDS = """
    aocl aocl_sw_emu c ccompiler composite cuda cuda_host example_target_hook ext_dev hexagon hip
    hybrid llvm metal nvptx opencl rocm sdaccel stackvm test trn vulkan webgpu
"""
_OPTIONS = """
    arch cl-opt constants-byte-alignment device device_name device_type devices driver_name
    driver_version example_attribute fast-math fast-math-arcp fast-math-contract fast-math-ninf
    fast-math-nnan fast-math-nsz fast-math-reassoc features from_device header host
    image_base_address_alignment jit keys kind l2_cache_size_bytes libs llvm-options mabi march
    mattr max_block_size_x max_block_size_y max_block_size_z max_function_args max_num_threads
    max_per_stage_descriptor_storage_buffer max_psum_size_per_partition max_push_constants_size
    max_sbuf_size_per_partition max_shared_memory_per_block max_spirv_version
    max_storage_buffer_range max_threads_per_block max_uniform_buffer_range mcpu mfloat-abi model
    mtriple num-cores opt-level partition_size registers_per_block supported_subgroup_operations
    supports_16bit_buffer supports_8bit_buffer supports_cooperative_matrix
    supports_dedicated_allocation supports_float16 supports_float32 supports_float64 supports_int16
    supports_int32 supports_int64 supports_int8 supports_integer_dot_product
    supports_push_descriptor supports_storage_buffer_storage_class supports_subgroups tag
    target_device_type texture_depth_limit texture_spatial_limit thread_warp_size vector-width
    vtcm-capacity vulkan_api_version workspace-byte-alignment
"""
KINDS, OPTIONS = frozenset(_KINDS.split()), frozenset(_OPTIONS.split())

# The severity, the message, and the word that it is about.
Fault = tuple[Literal["error", "warning"], str, str]


def faults(config: dict[object, object]) -> Iterator[Fault]:
    """Forks add kinds and options, so an unknown one is an error only if it looks like a typo."""
    words = [("option", str(key), OPTIONS) for key in config if not str(key).startswith("feature.")]
    if "kind" in config:
        words.append(("kind", str(config["kind"]), KINDS))
    for what, word, known in words:
        if word in known:
            continue
        message = f"unknown target {what} '{word}'"
        if near := get_close_matches(word[:80], sorted(known), n=1, cutoff=0.8):
            yield "error", f"{message}; did you mean '{near[0]}'?", word
        else:
            yield "warning", message, word
    if isinstance(host := config.get("host"), dict):
        yield from faults(host)
