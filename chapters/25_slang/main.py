"""Fit coloured shapes to a picture, by derivatives that Slang's compiler works out."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
import math

import numpy as np
from vkbase.barriers import COMPUTE_READ, COMPUTE_WRITE, HOST_READ, buffer_barrier
from vkbase.commands import run_commands
from vkbase.descriptors import create_set, create_set_layout, write_set
from vkbase.device import Gpu, choose_device, create_device, find_flaw, find_queue_families
from vkbase.instance import create_instance
from vkbase.memory import create_buffer
from vkbase.pipelines import create_compute_pipeline, create_pipeline_layout
from vksteps import support
from vksteps.support import Failure
import vulkan as vk


@dataclass
class Array:
    """A storage buffer, and its memory as NumPy sees it."""

    handle: vk.VkBuffer
    values: np.ndarray


def create_array(stack: ExitStack, gpu: Gpu, values: np.ndarray) -> Array:
    buffer = create_buffer(stack, gpu, values.nbytes, vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)
    mapped = buffer.data.view(values.dtype).reshape(values.shape)
    mapped[:] = values
    return Array(buffer.handle, mapped)


Kernel = Callable[[vk.VkCommandBuffer], None]


def create_kernel(stack: ExitStack, gpu: Gpu, code: bytes, arrays: list[Array]) -> Kernel:
    """Return a function that records a dispatch. It writes arrays[0], a row to an invocation."""
    kinds = [vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER] * len(arrays)
    set_layout = create_set_layout(stack, gpu, kinds, vk.VK_SHADER_STAGE_COMPUTE_BIT)
    descriptors = create_set(stack, gpu, set_layout, kinds)
    for binding, array in enumerate(arrays):
        whole = vk.VkDescriptorBufferInfo(buffer=array.handle, range=vk.VK_WHOLE_SIZE)
        write_set(gpu, descriptors, binding, kinds[binding], pBufferInfo=[whole])
    layout = create_pipeline_layout(stack, gpu, pSetLayouts=[set_layout])
    pipeline = create_compute_pipeline(stack, gpu, layout, code)

    def record(commands: vk.VkCommandBuffer) -> None:
        compute = vk.VK_PIPELINE_BIND_POINT_COMPUTE
        vk.vkCmdBindPipeline(commands, compute, pipeline)
        vk.vkCmdBindDescriptorSets(
            commands, compute, layout, firstSet=0, pDescriptorSets=[descriptors]
        )
        vk.vkCmdDispatch(commands, math.ceil(len(arrays[0].values) / 64), 1, 1)
        buffer_barrier(commands, arrays[0].handle, COMPUTE_WRITE, HOST_READ)

    return record


def square(stack: ExitStack, gpu: Gpu, shader: str) -> np.ndarray:
    numbers = create_array(stack, gpu, np.arange(1, 1001, dtype=np.uint32))
    kernel = create_kernel(stack, gpu, support.compile_shader(shader), [numbers])
    with run_commands(gpu) as commands:
        kernel(commands)
    return numbers.values.copy()


def check_port(stack: ExitStack, gpu: Gpu) -> None:
    original = square(stack, gpu, "square.comp")
    if not np.array_equal(square(stack, gpu, "square.slang"), original):
        raise Failure("square.slang and square.comp give different results.")
    print(f"GLSL and Slang agree on all {len(original):,} squares")


def paint_landscape(width: int = 480, height: int = 300) -> np.ndarray:
    y, x = np.mgrid[:height, :width] / height  # both in picture heights
    rgb = np.dstack([250 + 0 * y, 130 + 170 * y, 110 + 70 * y])
    rgb[np.hypot(x - 1.1, y - 0.36) < 0.17] = 255, 250, 225
    hills = [(226, 122, 122), (170, 92, 128), (104, 74, 126), (46, 52, 92)]
    for n, color in enumerate(hills):
        ridge = 0.48 + 0.13 * n + 0.07 * np.sin(4 * x + 2.3 * n) + 0.02 * np.sin(13 * x + 5 * n)
        rgb[y > ridge] = color
    return np.dstack([rgb, np.full_like(x, 255)]).astype(np.uint8)


def prepare(pixels: np.ndarray) -> np.ndarray:
    """Return red, green and blue from 0 to 1, at most 800 a side. What is transparent is black."""
    stride = math.ceil(max(pixels.shape) / 800)
    rgba = pixels[::stride, ::stride] / np.float32(255)
    return rgba[..., :3] * rgba[..., 3:]


def list_points(height: int, width: int, count: int) -> np.ndarray:
    """Return each pixel's x and y, in units that make the picture's area `count`."""
    y, x = np.mgrid[:height, :width] + 0.5
    return np.float32(np.dstack([x, y]).reshape(-1, 2) * math.sqrt(count / (width * height)))


SQUEEZE, CENTER, COLOR = slice(0, 4), slice(4, 6), slice(8, 11)  # a Shape's floats, of 12


def scatter(points: np.ndarray, count: int) -> np.ndarray:
    random = np.random.default_rng(1)
    shapes = np.zeros((count, 12), np.float32)
    shapes[:, SQUEEZE] = np.ravel([[3, 3], [-2, 2]])
    shapes[:, CENTER] = random.choice(points, count)
    shapes[:, COLOR] = random.uniform(0.2, 1, (count, 3))
    return shapes


def mix(totals: np.ndarray) -> np.ndarray:
    return totals[:, :3] / totals[:, 3:]


def draw(stack: ExitStack, gpu: Gpu, shapes: Array, points: np.ndarray, brush: str) -> np.ndarray:
    """Return the colour that the shapes give to each point."""
    totals = create_array(stack, gpu, np.zeros((len(points), 4), np.float32))
    code = support.compile_shader("draw.slang", BRUSH=brush)
    kernel = create_kernel(stack, gpu, code, [totals, create_array(stack, gpu, points), shapes])
    with run_commands(gpu) as commands:
        kernel(commands)
    return mix(totals.values).clip(0, 1)


def to_pixels(colors: np.ndarray) -> np.ndarray:
    rgba = np.dstack([colors, np.ones(colors.shape[:2])])
    return np.round(255 * rgba).astype(np.uint8)


class Fit:
    """Compares the shapes with the picture, at a batch of its pixels."""

    def __init__(self, stack: ExitStack, gpu: Gpu, shapes: Array, brush: str) -> None:
        self.gpu, self.shapes = gpu, shapes
        self.size = 16 * len(shapes.values)
        self.points = create_array(stack, gpu, np.zeros((self.size, 2), np.float32))
        self.wanted = np.zeros((self.size, 3), np.float32)
        self.totals = create_array(stack, gpu, np.zeros((self.size, 4), np.float32))
        code = support.compile_shader("draw.slang", BRUSH=brush)
        self.forward = create_kernel(stack, gpu, code, [self.totals, self.points, shapes])
        self.gradients = create_array(stack, gpu, np.zeros_like(shapes.values))
        self.samples = create_array(stack, gpu, np.zeros((self.size, 8), np.float32))
        arrays = [self.gradients, self.samples, shapes, self.totals]
        derived = support.compile_shader("gradient.slang", BRUSH=brush)
        self.backward = create_kernel(stack, gpu, derived, arrays)

    def pick(self, points: np.ndarray, picture: np.ndarray, seed: int) -> None:
        chosen = np.random.default_rng(seed).integers(len(points), size=self.size)
        self.points.values[:] = points[chosen]
        self.wanted[:] = picture.reshape(-1, 3)[chosen]

    def find_loss(self) -> float:
        with run_commands(self.gpu) as commands:
            self.forward(commands)
        miss = mix(self.totals.values) - self.wanted
        return float(np.sum(miss**2, dtype=np.float64))

    def find_gradient(self) -> np.ndarray:
        self.samples.values[:, :2], self.samples.values[:, 4:7] = self.points.values, self.wanted
        with run_commands(self.gpu) as commands:
            self.forward(commands)
            buffer_barrier(commands, self.totals.handle, COMPUTE_WRITE, COMPUTE_READ)
            self.backward(commands)
        return self.gradients.values.copy()


def nudge(fit: Fit, by: float = 0.002) -> np.ndarray:
    """Measure how the loss depends on each number of the first shape."""
    shape, slopes = fit.shapes.values[0], np.zeros(12)
    for index, value in enumerate(shape.copy()):
        shape[index] = value + by
        above = fit.find_loss()
        shape[index] = value - by
        below = fit.find_loss()
        shape[index] = value
        slopes[index] = (above - below) / (2 * by)
    return slopes


def show_slopes(label: str, slopes: np.ndarray) -> None:
    parts = (" ".join(f"{x:6.2f}" for x in slopes[part]) for part in (SQUEEZE, CENTER, COLOR))
    print(f"{label:<8}", " |".join(parts))


def check_gradient(fit: Fit) -> None:
    measured = nudge(fit)
    show_slopes("Nudged", measured)
    derived = fit.find_gradient()[0]
    show_slopes("Derived", derived)
    if not np.allclose(derived, measured, rtol=0, atol=0.02 * (1 + abs(measured).max())):
        raise Failure("The gradient is not what nudging measures.")


RATES = np.float32([0.5] * 4 + [0.04] * 8)  # for `squeeze`, and for the rest


def limit_size(shapes: np.ndarray) -> None:
    """Keep each shape squeezed by at least 1, in every direction."""
    after, factors, before = np.linalg.svd(shapes[:, SQUEEZE].reshape(-1, 2, 2))
    shapes[:, SQUEEZE] = (after @ (np.maximum(factors, 1)[..., None] * before)).reshape(-1, 4)


def descend(fit: Fit, points: np.ndarray, picture: np.ndarray, rounds: int) -> None:
    mean_square = np.zeros_like(fit.shapes.values)
    for done in range(rounds):
        fit.pick(points, picture, seed=done)
        if done % math.ceil(rounds / 5) == 0:
            print(f"Round {done:3}: the loss is {fit.find_loss():.1f}")
        gradient = fit.find_gradient()
        mean_square = 0.9 * mean_square + 0.1 * gradient**2
        rate = RATES * (1 - done / rounds) / (np.sqrt(mean_square) + 1e-8)
        fit.shapes.values -= rate * gradient
        limit_size(fit.shapes.values)


MOST_SHAPES = 2000  # the work grows with the square of their number


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, exit_on_error=False)
    parser.add_argument("--device", default="", help="a device's index, or part of its name")
    parser.add_argument("--input", type=support.input_file, help="a PNG or JPEG to fit")
    parser.add_argument("--output", type=support.output_file, help="the PNG to write")
    parser.add_argument("--shapes", type=support.positive, default=128, help="how many")
    parser.add_argument("--brush", default="Round", help="a struct of brushes.slang")
    parser.add_argument("--rounds", type=support.positive, default=200, help="of descent")
    return parser.parse_args()


def main(stack: ExitStack) -> None:
    args = parse_arguments()
    instance = create_instance(stack, [])
    work = vk.VK_QUEUE_COMPUTE_BIT
    physical = choose_device(instance, args.device, lambda each: find_flaw(each, work))
    family = find_queue_families(physical, work)[0]
    features = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True)
    gpu = create_device(stack, physical, family, [], features)
    check_port(stack, gpu)
    picture = prepare(support.load_picture(args.input, 65_535) if args.input else paint_landscape())
    height, width, _ = picture.shape
    if args.shapes > MOST_SHAPES:
        raise Failure(f"--shapes is too large: the limit is {MOST_SHAPES:,}.")
    points = list_points(height, width, args.shapes)
    shapes = create_array(stack, gpu, scatter(points, args.shapes))
    fit = Fit(stack, gpu, shapes, args.brush)
    fit.pick(points, picture, seed=0)
    check_gradient(fit)
    descend(fit, points, picture, args.rounds)
    colors = draw(stack, gpu, shapes, points, args.brush).reshape(picture.shape)
    support.save_picture(args.output or support.spare_name("fitted.png"), to_pixels(colors))
    print(f"On average, a channel is off by {255 * abs(colors - picture).mean():.1f} of 255")


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
