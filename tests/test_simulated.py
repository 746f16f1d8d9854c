"""Every chapter runs on the simulated devices, and those devices enforce what they claim."""

from textwrap import dedent, indent

from checks import assert_clean
import pytest
from simulated import simulate
from vksteps.book.manifest import load_book
from vksteps.runs.simulated.devices import DEVICES

CHAPTERS = load_book().chapters
SMALL_JOB = {"--count": 1009, "--size": "64x48", "--frames": 3, "--warm-up": 0, "--samples": 1}
SMALL_JOB |= {"--shapes": 20, "--rounds": 2}


def cases():
    """test_goals.py runs a chapter with a window on `discrete`, for its picture."""
    for chapter in CHAPTERS:
        devices = ["mac", "minimum"] if chapter.window else ["mac", "minimum", "discrete"]
        if "get_framebuffer_size" in chapter.files["main.py"]:  # the others use 06's, from vkbase
            devices.append("wayland")
        for device in devices:
            yield pytest.param(chapter, device, id=f"{chapter.slug}-{device}")


@pytest.mark.parametrize(("chapter", "device"), list(cases()))
def test_chapter_runs_or_names_what_the_device_lacks(run_chapter, chapter, device):
    args = [word for pair in SMALL_JOB.items() if pair[0] in chapter.options for word in pair]
    run = run_chapter(chapter.slug, *args, **simulate(device))
    if chapter.needs and (device == "minimum" or {*chapter.needs} & {*DEVICES[device].lacks}):
        assert (run.status, run.messages) == (1, []), run.output
        assert all(feature in run.output.splitlines()[-1] for feature in chapter.needs), run.output
        assert "Traceback" not in run.output
    else:
        assert_clean(run)
        assert "Simulated" in run.output or chapter.slug.startswith("01")


PROGRAM = """
from contextlib import ExitStack
import numpy as np
from vkbase.commands import *
from vkbase.device import *
from vkbase.images import *
from vkbase.instance import *
from vkbase.memory import *
from vksteps import support
import vulkan as vk

def allocate(size, index):
    info = vk.VkMemoryAllocateInfo(allocationSize=size, memoryTypeIndex=index)
    memory = vk.vkAllocateMemory(gpu.device, info, None)
    stack.callback(vk.vkFreeMemory, gpu.device, memory, None)
    return memory

def new_buffer():
    info = vk.VkBufferCreateInfo(size=64, usage=vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT)
    buffer = vk.vkCreateBuffer(gpu.device, info, None)
    stack.callback(vk.vkDestroyBuffer, gpu.device, buffer, None)
    return buffer

with support.explain_failures(), ExitStack() as stack:
    [physical] = vk.vkEnumeratePhysicalDevices(create_instance(stack, []))
    family = find_queue_families(physical, vk.VK_QUEUE_GRAPHICS_BIT)[0]
    gpu = create_device(stack, physical, family, [], None)
"""
SAMPLED = "vk.VK_IMAGE_USAGE_SAMPLED_BIT"
OFFENCES = {
    "discrete": {
        "vk.vkMapMemory(gpu.device, allocate(64, 1), 0, 64, 0)": "VUID-vkMapMemory-memory-00682",
        "vk.vkBindBufferMemory(gpu.device, new_buffer(), allocate(4096, 0), 0)": "memory-01035",
        "vk.vkBindBufferMemory(gpu.device, new_buffer(), allocate(4096, 1), 256)": "multiple of",
        "allocate(10 << 20, 5), allocate(10 << 20, 5)": "VK_ERROR_OUT_OF_DEVICE_MEMORY",
        """
        usage, format = vk.VK_IMAGE_USAGE_SAMPLED_BIT, vk.VK_FORMAT_R8_UNORM
        info = vk.VkImageCreateInfo(imageType=1, format=format, extent=[1, 1, 1], mipLevels=1,
            arrayLayers=1, samples=1, usage=usage)
        image, memory = vk.vkCreateImage(gpu.device, info, None), allocate(65536, 1)
        stack.callback(vk.vkDestroyImage, gpu.device, image, None)
        vk.vkBindBufferMemory(gpu.device, new_buffer(), memory, 0)
        vk.vkBindImageMemory(gpu.device, image, memory, 1024)
        """: "bufferImageGranularity",
    },
    "minimum": {
        f"create_image(stack, gpu, (4097, 1), vk.VK_FORMAT_R8_UNORM, {SAMPLED})": "extent-02252",
        f"create_image(stack, gpu, (1, 1), vk.VK_FORMAT_R16_UNORM, {SAMPLED})": "NOT_SUPPORTED",
        "create_device(stack, physical, 0, ['VK_KHR_push_descriptor'], None)": "EXTENSION_NOT",
        """
        features = vk.VkPhysicalDeviceVulkan12Features(descriptorIndexing=True)
        create_device(stack, physical, 0, [], features)
        """: "VK_ERROR_FEATURE_NOT_PRESENT",
    },
}


@pytest.mark.parametrize("device", OFFENCES)
def test_devices_refuse_what_they_did_not_offer(run_code, device):
    program = PROGRAM
    for code in OFFENCES[device]:
        attempt = indent(dedent(code), "    ")
        block = f"print('NEXT')\ntry:\n{attempt}\nexcept vk.VkError as error:\n    print(error)\n"
        program += indent(block, "    ")
    run = run_code(program, **simulate(device))
    before, *outputs = run.output.split("NEXT\n")
    assert (run.status, before) == (1, "")
    for output, words in zip(outputs, OFFENCES[device].values(), strict=True):
        assert words in output


@pytest.mark.parametrize(
    ("device", "chapter", "edit", "words"),
    [
        ("discrete", "03", ("physical, work)[0]", "physical, 0)[0]"), "cmdpool"),
        ("discrete", "03", (" | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT", ""), "differ from NumPy"),
        ("minimum", "03", ("shaders/square.comp", "x = 64", "x = 256"), "maxComputeWorkGroup"),
        ("mac", "01", ("flags=flags", "flags=0"), "VK_ERROR_INCOMPATIBLE_DRIVER"),
        ("mac", "02", ('*extensions, "VK_KHR_portability_subset"', "*extensions"), "04451"),
        ("wayland", "06", ("!= 0xFFFFFFFF", "!= 0"), "imageExtent"),
    ],
)
def test_careless_chapters_fail(run_chapter, device, chapter, edit, words):
    run = run_chapter(chapter, edits=[edit], **simulate(device))
    assert run.status and words in run.output, run.output
    assert "Timeout (" not in run.output


def test_an_older_mac_gets_a_smaller_table_or_the_name_of_what_it_lacks(run_chapter):
    run = run_chapter("14", "--count", 1009, "--size", "64x48", **simulate("old_mac"))
    assert_clean(run)
    assert "room for 128" in run.output
    for chapter in ("14", "15"):
        run = run_chapter(chapter, "--count", 1009, **simulate("no_addresses"))
        assert (run.status, run.messages) == (1, []), run.output
        assert "lacks bufferDeviceAddress" in run.output.splitlines()[-1]
