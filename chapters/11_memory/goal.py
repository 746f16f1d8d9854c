"""Your allocator puts `--count` buffers, and some images, into a few device-local allocations. No
two overlap, each is aligned, and no buffer shares a page with an image. Buffers that are destroyed
give their room to later ones, and neighbouring holes merge. The GPU fills every buffer that is
left, and copies it out for Python to check.
"""

from collections import Counter, defaultdict
from itertools import pairwise

from vksteps.tutor.goal import CARD, MINIMUM, Lack, Seen, Trial, require
from vksteps.tutor.watch.records import Memory, Resource
import vulkan as vk

TRIALS = [
    Trial("--count 503"),
    Trial("--count 301 --output result.png", on=CARD),
    Trial("--count 65", on=MINIMUM),
]


def check(run: Seen) -> None:
    blocks = check_placement(run)
    advice = "Place images in the blocks too."
    require(
        any(not each.is_buffer for block in blocks for each in block), advice, "vkBindImageMemory"
    )
    advice = "Destroy some buffers, and give their room to new ones."
    require(any(map(_is_reused, blocks)), advice, "def give_back")
    if run.trial == TRIALS[0] and run.option("--count"):
        is_merged = any(_is_reused(block, across=2) for block in blocks)
        require(is_merged, "Merge a new hole with the holes that it touches.", "def give_back")


def check_placement(run: Seen) -> list[list[Resource]]:
    """Return what each shared allocation has held."""
    tenants = Counter(each.memory for each in run.observed.resources if each.memory)
    blocks: dict[Memory, list[Resource]] = defaultdict(list)
    for each in run.observed.resources:
        if each.memory and tenants[each.memory] > 1:
            blocks[each.memory].append(each)
    placed = [each for block in blocks.values() for each in block]
    is_shared = len(placed) >= int(run.option("--count") or 50) > 10 * len(blocks) > 0
    require(is_shared, "Bind many buffers to each allocation.", "memoryOffset=part.start")
    for memory, block in blocks.items():
        is_local = memory.flags & vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
        require(is_local, "Make the blocks device-local.", "DEVICE_LOCAL_BIT]", memory.made)
        _require_apart(block)
    filled = {use.resource for work in run.works("vkCmd") for use in work.accesses if use.writes}
    copies = run.behind(number for each in run.observed.downloads for number in each.works)
    fetched = {use.resource for work in copies for use in work.accesses if use.reads}
    last = max(each.lifetime[0] for each in placed)
    left = [each for each in placed if each.is_buffer and each.lifetime[1] > last]
    advice = "Have the GPU fill each buffer, and copy it to where Python can check it."
    require(filled & fetched >= {*left}, advice, "vkCmdFillBuffer")
    return list(blocks.values())


def _end(resource: Resource) -> int:
    return resource.offset + (resource.footprint or resource.info["size"])


def _require_apart(block: list[Resource]) -> None:
    for moment in {each.lifetime[0] for each in block[-1:] + block[::50]}:
        alive = [each for each in block if each.lifetime[0] <= moment < each.lifetime[1]]
        for a, b in pairwise(sorted(alive, key=lambda each: each.offset)):
            if b.offset < _end(a):
                reason = (
                    f"One has bytes {a.offset:,} to {_end(a):,}, and one starts at {b.offset:,}."
                )
                raise Lack(
                    "Give each resource bytes of its own.", reason, b.made.places, "def take"
                )


def _is_reused(block: list[Resource], across: int = 1) -> bool:
    """Whether a resource lies where that many of the earlier ones lay."""
    first_end = min(each.lifetime[1] for each in block)
    old = [each for each in block if each.lifetime[0] < first_end]
    return any(
        sum(each.offset < _end(new) and new.offset < _end(each) for each in old) >= across
        for new in block
        if new.lifetime[0] > first_end
    )
