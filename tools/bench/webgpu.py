"""What every job asks of wgpu-py."""

import sys
from typing import Any


def open_wgpu(name: str) -> Any:
    import wgpu

    adapters = [each for each in wgpu.gpu.enumerate_adapters_sync() if each.info["device"] == name]
    if not adapters:
        sys.exit(f"wgpu-py does not offer {name}, so there is nothing to compare with.")
    features = {"indirect-first-instance", "shader-f16"} & adapters[0].features
    return adapters[0].request_device_sync(required_features=list(features))


def create_kernel(device: Any, code: str) -> Any:
    module = device.create_shader_module(code=code)
    return device.create_compute_pipeline(layout="auto", compute={"module": module})


def bind(device: Any, pipeline: Any, resources: dict[int, Any]) -> Any:
    entries = [{"binding": binding, "resource": each} for binding, each in resources.items()]
    return device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)


def dispatch(encoder: Any, pipeline: Any, jobs: list[tuple[Any, int]]) -> Any:
    """Add a compute pass, and return the encoder. A job is a bind group and its workgroups."""
    compute = encoder.begin_compute_pass()
    compute.set_pipeline(pipeline)
    for group, workgroups in jobs:
        compute.set_bind_group(0, group)
        compute.dispatch_workgroups(workgroups)
    compute.end()
    return encoder
