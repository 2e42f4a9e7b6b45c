"""Targets, from a name, a string of options or a dict."""

from __future__ import annotations

import json

from .attrs import Attrs, describe
from .fields import IRError
from .module import Target

_CUDA = {"max_num_threads": 1024, "thread_warp_size": 32}
_GPU = {"max_num_threads": 256, "max_threads_per_block": 256}
_MEMORY = "max_shared_memory_per_block"

# What TVM fills in on a machine with no GPU. LLVM's triple depends on the machine, and is left out.
DEFAULTS: dict[str, dict[str, object]] = {
    "llvm": {"keys": ["cpu"]},
    "c": {"keys": ["cpu"]},
    "cuda_host": {"keys": ["cpu"]},
    "hexagon": {"keys": ["hexagon", "cpu"]},
    "cuda": {"keys": ["cuda", "gpu"], "arch": "sm_50", **_CUDA},
    "nvptx": {"keys": ["cuda", "gpu"], "mcpu": "sm_50", "mtriple": "nvptx64-nvidia-cuda", **_CUDA},
    "metal": {
        **{"keys": ["metal", "gpu"], "max_function_args": 31, "thread_warp_size": 16},
        **{_MEMORY: 32768, **_GPU},
    },
    "opencl": {
        **{"keys": ["opencl", "gpu"], "max_function_args": 128, "thread_warp_size": 1},
        **{"image_base_address_alignment": 64, _MEMORY: 16384, **_GPU},
        **{"texture_depth_limit": 2048, "texture_spatial_limit": 16384},
    },
    "rocm": {
        **{"keys": ["rocm", "gpu"], "mcpu": "gfx900", "mtriple": "amdgcn-amd-amdhsa-hcc"},
        **{"thread_warp_size": 64, _MEMORY: 65536, **_GPU},
    },
    "vulkan": {
        **{"keys": ["vulkan", "gpu"], "thread_warp_size": 1, **_GPU},
        **{"supports_int32": True, "supports_float32": True},
    },
    "webgpu": {
        **{"keys": ["webgpu", "gpu"], "thread_warp_size": 1, "supports_subgroups": False},
        **{_MEMORY: 32768, "max_num_threads": 256},
    },
}


def as_target(target_config: object, host: object = None) -> Target:
    config = _config(target_config)
    if host is not None:
        if "host" in config:
            raise IRError("the target has a host already")
        config["host"] = _config(host)
    return Target(Attrs.convert(config))


def _config(value: object) -> dict[str, object]:
    if isinstance(value, Target):
        return dict(value.config)
    if isinstance(value, str):
        value = json.loads(value) if value.startswith("{") else _options(value)
    if not isinstance(value, dict) or not isinstance(value.get("kind", value.get("tag")), str):
        raise IRError(f"a target is a name or a dict with a 'kind', not {describe(value)}")
    config = dict(value)
    if "host" in config:
        config["host"] = _config(config["host"])
    if "tag" in config:  # TVM printed it, whole, with the defaults of its own version
        return config
    defaults = {"tag": "", "keys": [], **DEFAULTS.get(config["kind"], {})}
    if "device" in config and isinstance(keys := defaults["keys"], list):
        defaults["keys"] = [config["device"], *keys]
    return defaults | config


def _options(text: str) -> dict[str, object]:
    """`cuda -arch=sm_80`. A name with a slash is a tag, whose meaning only TVM knows."""
    kind, *options = text.split() or [""]
    config: dict[str, object] = {"tag" if "/" in kind else "kind": kind}
    for option in options:
        key, given, value = option.lstrip("-").partition("=")
        listed = key in ("keys", "mattr", "libs")
        parsed = value.split(",") if listed else int(value) if value.isdecimal() else value
        config[key] = parsed if given else True
    return config
