"""Get a window's picture by copying a swapchain image just before it is presented.

Validation has to say what it would say without the copy. So the copy waits for the present's
semaphores alone, and signals them again; if the layer objects it is dropped, and the present draws
the message that the script has earned. The host waits for it only as the device goes. And since it
holds up later transfers, only the last frame is copied, or the first of a script with no loop.
"""

import atexit
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
import re
import threading
from typing import Any

from vksteps.runs.trace.hooks import Function, intercept, raw
from vksteps.runs.trace.recorder import Recorder
from vksteps.runs.trace.window import Window
import vulkan as vk

Arguments = dict[str, Any]
Size = tuple[int, int]
_SOURCE = vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT
_STAGE = vk.VK_PIPELINE_STAGE_TRANSFER_BIT
_READING = ("vkCmdCopyImage", "vkCmdCopyImageToBuffer", "vkCmdBlitImage")
_WRONG_ARGUMENT = (AttributeError, LookupError, TypeError)  # the script's own call will name it


class Snapshots:
    def __init__(self, recorder: Recorder, window: Window, picture: Path, simulated: bool) -> None:
        self.recorder, self.window, self.picture = recorder, window, picture
        self.simulated = simulated  # the driver beneath can copy, whatever the device claims
        self.physical = self.device = None
        self.families: dict[Any, int] = {}  # by queue
        # For each swapchain, its format and size, and whether the script asked to copy from it.
        self.swapchains: dict[Any, tuple[int, Size, bool]] = {}
        self.images: dict[Any, list[Any]] = {}  # by swapchain
        self.stack = ExitStack()  # destroys what the copies need
        self.save: Function | None = None  # the latest copy
        self.command_buffers: list[str] = []  # ours, as messages name them
        self.catching: tuple[int, str, bool] | None = None  # thread, words, skip
        self.objected = False
        recorder.catch = self._catch
        hooks = {
            "vkCreateDevice": self._note_device,
            **dict.fromkeys(["vkGetDeviceQueue", "vkGetDeviceQueue2"], self._note_queue),
            "vkCreateSwapchainKHR": self._create_swapchain,
            "vkGetSwapchainImagesKHR": self._note_images,
            "vkQueuePresentKHR": self._present,
            **dict.fromkeys(["vkDestroyDevice", "vkDestroyInstance"], self._finish),
            **dict.fromkeys([*_READING, *(f"{name}2" for name in _READING)], self._read),
        }
        intercept(hooks)
        atexit.register(self._finish, lambda: None, {})

    def _note_device(self, create: Function, args: Arguments) -> Any:
        self.physical = args.get("physicalDevice")
        return create()

    def _note_queue(self, get: Function, args: Arguments) -> Any:
        queue, info = get(), _struct(args.get("pQueueInfo"))
        self.families[queue] = info.queueFamilyIndex if info else args["queueFamilyIndex"]
        return queue

    def _create_swapchain(self, create: Function, args: Arguments) -> Any:
        info = _struct(args.get("pCreateInfo"))
        if not getattr(info, "surface", None):
            return create()
        usage, size = info.imageUsage, (info.imageExtent.width, info.imageExtent.height)
        offer = raw.vkGetPhysicalDeviceSurfaceCapabilitiesKHR(self.physical, info.surface)
        can_copy = offer.supportedUsageFlags & _SOURCE or self.simulated
        if not usage or usage & ~offer.supportedUsageFlags or not can_copy:
            return create()
        with ExitStack() as stack:
            for field, value in ("imageUsage", usage | _SOURCE), ("clipped", False):
                stack.callback(setattr, info, field, getattr(info, field))
                setattr(info, field, value)  # clipping might spare all of a hidden window
            stack.enter_context(self._catching("TRANSFER_SRC", skip=False))
            swapchain = create()
        self.device = args["device"]
        self.swapchains[swapchain] = info.imageFormat, size, bool(usage & _SOURCE)
        return swapchain

    def _note_images(self, get: Function, args: Arguments) -> Any:
        images = self.images[args.get("swapchain")] = get()
        return images

    def _read(self, record: Function, args: Arguments) -> None:
        """Our usage bit would hide this mistake from the layer."""
        record()
        *_, last = args.values()
        image = args.get("srcImage") or getattr(last, "srcImage", None)
        for swapchain, (*_, asked) in self.swapchains.items():
            if not asked and image in self.images.get(swapchain, ()):
                self.recorder.report("srcImage's swapchain lacks VK_IMAGE_USAGE_TRANSFER_SRC_BIT.")

    def _present(self, present: Function, args: Arguments) -> None:
        number, copy = self.window.frames + 1, None
        if number == self.window.limit or (number == 1 and not self.window.rounds):
            with suppress(*_WRONG_ARGUMENT):
                queue, info = args["queue"], _struct(args["pPresentInfo"])
                format, size, _ = self.swapchains[info.pSwapchains[0]]
                image = self.images[info.pSwapchains[0]][info.pImageIndices[0]]
                semaphores = [info.pWaitSemaphores[i] for i in range(info.waitSemaphoreCount)]
                copy = queue, self.families[queue], semaphores, image, format, size
        if copy:
            with suppress(vk.VkError), self._catching("", skip=True):
                self._copy(*copy)
        present()

    def _finish(self, destroy: Function, args: Arguments) -> None:
        if args.get("device", self.device) == self.device:
            with suppress(vk.VkError, vk.VkTimeout), self.stack:
                if save := self.save:
                    self.save = None
                    save()
        destroy()

    @contextmanager
    def _catching(self, words: str, skip: bool) -> Iterator[None]:
        """Keep this thread's messages with these words from the script. `skip` drops the call."""
        self.catching, self.objected = (threading.get_ident(), words, skip), False
        try:
            yield
        finally:
            self.catching = None

    def _catch(self, message: str) -> bool | None:
        if self.catching:
            thread, words, skip = self.catching
            if thread == threading.get_ident() and words in message:
                self.objected = True
                return skip
        # The layer checks a layout only after the work has run, too late to drop the copy.
        for name in self.command_buffers:
            if name in message:
                complaint = message.partition(name)[2].splitlines()[0]
                self.recorder.report(f"vkQueuePresentKHR(): the present{complaint}")
                return False
        return None

    def _copy(
        self, queue: Any, family: int, semaphores: Any, image: Any, format: int, size: Size
    ) -> None:
        device, channels = self.device, channels_of(format)
        if not channels:
            return
        length = size[0] * size[1] * sum(channels.values()) // 8
        buffer = self._make("Buffer", size=length, usage=vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT)
        memory = raw.vkAllocateMemory(device, self._describe_memory(buffer), None)
        self.stack.callback(raw.vkFreeMemory, device, memory, None)
        raw.vkBindBufferMemory(device, buffer, memory, 0)
        pool, fence = self._make("CommandPool", queueFamilyIndex=family), self._make("Fence")
        info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        (commands,) = raw.vkAllocateCommandBuffers(device, info)
        self.command_buffers.append(f"VkCommandBuffer {int(vk.ffi.cast('uintptr_t', commands)):#x}")
        _record_copy(commands, image, size, buffer)
        if self.objected:
            return
        work = vk.VkSubmitInfo(
            pWaitSemaphores=semaphores,
            pWaitDstStageMask=[_STAGE] * len(semaphores),
            pCommandBuffers=[commands],
            pSignalSemaphores=semaphores,
        )
        raw.vkQueueSubmit(queue, 1, [work], fence)

        def save() -> None:
            raw.vkWaitForFences(device, 1, [fence], True, 30 * 10**9)  # nanoseconds
            data = raw.vkMapMemory(device, memory, 0, length, 0)
            save_pixels(self.picture, data, size, channels)

        self.save = save

    def _make(self, kind: str, **fields: int) -> Any:
        info = getattr(vk, f"Vk{kind}CreateInfo")(**fields)
        made = getattr(raw, f"vkCreate{kind}")(self.device, info, None)
        self.stack.callback(getattr(raw, f"vkDestroy{kind}"), self.device, made, None)
        return made

    def _describe_memory(self, buffer: Any) -> Any:
        needs = raw.vkGetBufferMemoryRequirements(self.device, buffer)
        kinds = raw.vkGetPhysicalDeviceMemoryProperties(self.physical).memoryTypes
        shared = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
        allowed = (index for index in range(32) if needs.memoryTypeBits >> index & 1)
        index = next(index for index in allowed if kinds[index].propertyFlags & shared == shared)
        return vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=index)


def _struct(argument: Any) -> Any:
    """The binding takes a struct, or a list of it."""
    return argument[0] if argument and isinstance(argument, list | tuple) else argument


def _record_copy(commands: Any, image: Any, size: Size, buffer: Any) -> None:
    def change_layout(old: int, new: int, access: int) -> None:
        barrier = vk.VkImageMemoryBarrier(
            dstAccessMask=access, oldLayout=old, newLayout=new, image=image, subresourceRange=whole
        )
        raw.vkCmdPipelineBarrier(commands, _STAGE, _STAGE, 0, 0, None, 0, None, 1, [barrier])

    color = vk.VK_IMAGE_ASPECT_COLOR_BIT
    whole = vk.VkImageSubresourceRange(color, levelCount=1, layerCount=1)
    layers = vk.VkImageSubresourceLayers(color, layerCount=1)
    region = vk.VkBufferImageCopy(imageSubresource=layers, imageExtent=vk.VkExtent3D(*size, 1))
    written = vk.VkMemoryBarrier(
        srcAccessMask=vk.VK_ACCESS_TRANSFER_WRITE_BIT, dstAccessMask=vk.VK_ACCESS_HOST_READ_BIT
    )
    shown, read = vk.VK_IMAGE_LAYOUT_PRESENT_SRC_KHR, vk.VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL
    raw.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
    change_layout(shown, read, vk.VK_ACCESS_TRANSFER_READ_BIT)
    raw.vkCmdCopyImageToBuffer(commands, image, read, buffer, 1, [region])
    change_layout(read, shown, 0)
    host = vk.VK_PIPELINE_STAGE_HOST_BIT
    raw.vkCmdPipelineBarrier(commands, _STAGE, host, 0, 1, [written], 0, None, 0, None)
    raw.vkEndCommandBuffer(commands)


def channels_of(format: int) -> dict[str, int]:
    """Each channel's bits, from the lowest up; nothing for a format of floats."""
    name = vk.ffi.typeof("VkFormat").elements.get(format, "")
    found = re.findall(r"([RGBA])(\d+)(?=\w*_(?:UNORM|SRGB))", name.removeprefix("VK_FORMAT_"))
    return {channel: int(bits) for channel, bits in (found[::-1] if "PACK" in name else found)}


def save_pixels(path: Path, data: Any, size: Size, channels: dict[str, int]) -> None:
    """As a screen shows them, which takes the stored values for sRGB and ignores alpha."""
    import numpy as np
    from PIL import Image

    texels = np.frombuffer(data, f"<u{sum(channels.values()) // 8}").reshape(size[::-1])
    planes = {}
    for channel, bits in channels.items():
        most = 2**bits - 1
        planes[channel] = (((texels & most) * 255 + most // 2) // most).astype(np.uint8)
        texels = texels >> bits
    Image.fromarray(np.dstack([planes[each] for each in "RGB"])).save(path, compress_level=1)
