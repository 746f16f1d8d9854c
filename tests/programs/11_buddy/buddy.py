"""A buddy allocator: every piece is a power of two, and starts at a multiple of its size."""

from collections import defaultdict
from typing import NamedTuple

from vkbase.memory import find_memory_type
import vulkan as vk

TOP = 23  # a block has 2**23 bytes


class Piece(NamedTuple):
    pool: tuple  # what it holds, and the memory type
    block: int
    offset: int
    order: int


class Buddies:
    def __init__(self, gpu):
        self.gpu, self.blocks, self.free = gpu, [], defaultdict(set)

    def take(self, holds, needs):
        """Things that differ in `holds` never share a block, and so never a page."""
        kind = find_memory_type(self.gpu, needs, [vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT])
        order = (max(needs.size, needs.alignment) - 1).bit_length()
        return self.split((holds, kind), order)

    def split(self, pool, order):
        if spare := self.free[pool, order]:
            spare.remove(lowest := min(spare))
            return lowest
        if order >= TOP:
            info = vk.VkMemoryAllocateInfo(allocationSize=1 << order, memoryTypeIndex=pool[1])
            self.blocks.append(vk.vkAllocateMemory(self.gpu.device, info))
            return Piece(pool, len(self.blocks) - 1, 0, order)
        half = self.split(pool, order + 1)._replace(order=order)
        spare.add(half._replace(offset=half.offset + (1 << order)))
        return half

    def give(self, piece):
        spare = self.free[piece.pool, piece.order]
        buddy = piece._replace(offset=piece.offset ^ 1 << piece.order)
        if buddy in spare:
            spare.remove(buddy)
            self.give(min(piece, buddy)._replace(order=piece.order + 1))
        else:
            spare.add(piece)

    def close(self):
        for memory in self.blocks:
            vk.vkFreeMemory(self.gpu.device, memory)
