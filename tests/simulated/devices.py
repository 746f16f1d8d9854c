"""The product's simulated devices, and more that have one condition each."""

from dataclasses import replace

from vksteps.runs.simulated import devices
from vksteps.runs.simulated.devices import (
    COMPUTE,
    DISCRETE,
    GIB,
    GRAPHICS,
    MAC,
    TRANSFER,
    Device,
    Family,
)

TEXTURE_LIMITS = (
    "maxPerStageDescriptorUpdateAfterBindSampledImages",
    "maxDescriptorSetUpdateAfterBindSampledImages",
)
PLAIN = Device("Simulated integrated GPU")

DEVICES = {
    **devices.DEVICES,
    "old_mac": replace(MAC, properties=MAC.properties | dict.fromkeys(TEXTURE_LIMITS, 128)),
    "no_addresses": replace(MAC, lacks=(*MAC.lacks, "bufferDeviceAddress")),
    "plain": PLAIN,
    "roomy": replace(
        DISCRETE,
        properties={"maxStorageBufferRange": 2**32 - 1, "maxBufferSize": GIB},
    ),
    "silent": replace(PLAIN, silent=True),
    "headless": replace(
        DISCRETE,
        name="Simulated data-centre card",
        lacks=("VK_KHR_swapchain",),
        families=(Family(GRAPHICS | COMPUTE | TRANSFER),),
    ),
    "split": replace(PLAIN, families=(Family(GRAPHICS | COMPUTE), Family(TRANSFER, presents=True))),
}
