"""Multiply PyTorch's tensors with this chapter's kernel, in memory that both share.

It needs Linux, an NVIDIA card, and `pip install torch cuda-bindings`. It belongs beside main.py.
"""

from contextlib import ExitStack
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from main import FEATURES, THIN, Matrix, create_kernel, padded
from vkbase.addresses import Addressed
from vkbase.barriers import COMPUTE_WRITE, UNUSED
from vkbase.commands import run_commands
from vkbase.device import (
    Gpu,
    chain_features,
    choose_device,
    create_device,
    find_flaw,
    find_missing,
    find_queue_families,
)
from vkbase.instance import create_instance
from vkbase.kernels import COMPUTE_BOTH
from vkbase.memory import find_memory_type
from vksteps import support
from vksteps.support import Failure
import vulkan as vk

EXTENSIONS = ["VK_KHR_external_memory_fd"]
FD = vk.VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT


def import_libraries() -> tuple[Any, Any]:
    try:
        torch, cuda = import_module("torch"), import_module("cuda.bindings.driver")
    except ImportError as error:
        raise Failure(f"{error}. Try `pip install torch cuda-bindings`.") from None
    if not torch.cuda.is_available():
        raise Failure("PyTorch finds no CUDA device. This needs an NVIDIA card.")
    torch.zeros(1, device="cuda")  # starts CUDA
    return torch, cuda


def checked(answer: tuple[Any, ...]) -> Any:
    """CUDA's functions return a status, and then their result if they have one."""
    if answer[0]:
        raise Failure(f"CUDA reports {answer[0].name}.")
    return answer[-1]


def open_gpu(stack: ExitStack, uuid: bytes) -> Gpu:
    """Open the very card that CUDA uses: two cards may have one name, but not one UUID."""
    instance, work = create_instance(stack, []), vk.VK_QUEUE_COMPUTE_BIT

    def judge(each: vk.VkPhysicalDevice) -> str | None:
        v11 = vk.VkPhysicalDeviceVulkan11Properties()
        vk.vkGetPhysicalDeviceProperties2(each, vk.VkPhysicalDeviceProperties2(pNext=v11))
        if bytes(v11.deviceUUID) != uuid:
            return "not the card that PyTorch uses"
        return find_flaw(each, work) or find_missing(each, EXTENSIONS, FEATURES)

    physical = choose_device(instance, "", judge)
    family = find_queue_families(physical, work)[0]
    return create_device(stack, physical, family, EXTENSIONS, chain_features(FEATURES))


def create_exported(stack: ExitStack, gpu: Gpu, size: int) -> tuple[Addressed, int, int]:
    """Return a buffer, the size of its memory, and a file descriptor that stands for that."""
    info = vk.VkBufferCreateInfo(
        pNext=vk.VkExternalMemoryBufferCreateInfo(handleTypes=FD),
        size=size,
        usage=vk.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
    )
    buffer = vk.vkCreateBuffer(gpu.device, info, None)
    stack.callback(vk.vkDestroyBuffer, gpu.device, buffer, None)
    needs = vk.vkGetBufferMemoryRequirements(gpu.device, buffer)
    flags = vk.VkMemoryAllocateFlagsInfo(flags=vk.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT)
    memory_info = vk.VkMemoryAllocateInfo(
        pNext=vk.VkExportMemoryAllocateInfo(pNext=flags, handleTypes=FD),
        allocationSize=needs.size,
        memoryTypeIndex=find_memory_type(gpu, needs, [vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT]),
    )
    memory = vk.vkAllocateMemory(gpu.device, memory_info, None)
    stack.callback(vk.vkFreeMemory, gpu.device, memory, None)
    vk.vkBindBufferMemory(gpu.device, buffer, memory, memoryOffset=0)
    address = vk.vkGetBufferDeviceAddress(gpu.device, vk.VkBufferDeviceAddressInfo(buffer=buffer))
    export = vk.vkGetDeviceProcAddr(gpu.device, "vkGetMemoryFdKHR")
    descriptor = export(gpu.device, vk.VkMemoryGetFdInfoKHR(memory=memory, handleType=FD))
    return Addressed(buffer, memory, address), needs.size, descriptor


def create_shared(stack: ExitStack, gpu: Gpu, rows: int, columns: int) -> tuple[Matrix, Any]:
    """Return a matrix of zeros, and a tensor over its memory that is valid until `stack` closes."""
    torch, cuda = import_libraries()
    shape = padded(rows), padded(columns)
    buffer, size, descriptor = create_exported(stack, gpu, 4 * shape[0] * shape[1])
    handle = cuda.CUDA_EXTERNAL_MEMORY_HANDLE_DESC()
    handle.type = cuda.CUexternalMemoryHandleType.CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD
    handle.handle.fd, handle.size = descriptor, size
    memory = checked(cuda.cuImportExternalMemory(handle))  # CUDA now owns the descriptor
    stack.callback(cuda.cuDestroyExternalMemory, memory)
    part = cuda.CUDA_EXTERNAL_MEMORY_BUFFER_DESC()
    part.size = size
    pointer = checked(cuda.cuExternalMemoryGetMappedBuffer(memory, part))
    stack.callback(cuda.cuMemFree, pointer)
    stack.callback(torch.cuda.synchronize)  # free nothing that PyTorch's work still uses
    interface = {"shape": shape, "typestr": "<f4", "data": (int(pointer), False), "version": 3}
    whole = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device="cuda")
    return Matrix(buffer, rows, columns), whole.zero_()[:rows, :columns]


def hand_over(commands: vk.VkCommandBuffer, matrices: list[Matrix], giver: int, taker: int) -> None:
    """Record our half of an ownership transfer, to or from the world outside Vulkan."""
    is_arriving = giver == vk.VK_QUEUE_FAMILY_EXTERNAL
    before, after = (UNUSED, COMPUTE_BOTH) if is_arriving else (COMPUTE_WRITE, UNUSED)
    barriers = [
        vk.VkBufferMemoryBarrier2(
            srcStageMask=before.stage,
            srcAccessMask=before.access,
            dstStageMask=after.stage,
            dstAccessMask=after.access,
            srcQueueFamilyIndex=giver,
            dstQueueFamilyIndex=taker,
            buffer=matrix.buffer.handle,
            size=vk.VK_WHOLE_SIZE,
        )
        for matrix in matrices
    ]
    vk.vkCmdPipelineBarrier2(commands, vk.VkDependencyInfo(pBufferMemoryBarriers=barriers))


def main(stack: ExitStack) -> None:
    torch, cuda = import_libraries()
    gpu = open_gpu(
        stack, bytes(checked(cuda.cuDeviceGetUuid(checked(cuda.cuCtxGetDevice()))).bytes)
    )
    shapes = (1000, 700), (700, 900), (1000, 900)
    (a, torch_a), (b, torch_b), (c, torch_c) = (create_shared(stack, gpu, *each) for each in shapes)
    kernel = create_kernel(stack, gpu, THIN)
    for turn in (1, 2):  # the second shows that each side sees what the other changes
        torch_a.random_(-9, 10)
        torch_b.random_(-9, 10)
        torch.cuda.synchronize()  # PyTorch has finished writing
        with run_commands(gpu) as commands:  # and at the end of this block, so has Vulkan
            hand_over(commands, [a, b, c], vk.VK_QUEUE_FAMILY_EXTERNAL, gpu.family)
            kernel(commands, a, b, c)
            hand_over(commands, [a, b, c], gpu.family, vk.VK_QUEUE_FAMILY_EXTERNAL)
        if not torch.equal(torch_c, torch_a @ torch_b):
            raise Failure("Vulkan's product differs from PyTorch's.")
        print(f"Product {turn} equals PyTorch's, and its numbers add up to {torch_c.sum():.0f}")


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
