"""Draw the results. `python -m bench.figures RESULTS.json FOLDER` draws saved ones again."""

import json
from pathlib import Path
import sys
from typing import Any
from xml.sax.saxutils import escape

from bench.report import HEADLINES, OURS, THREADED, Times, show_size, show_time

LINES = {  # a colour for each library, and a dash for each way to use it
    OURS: ("#c62828", "-"),
    "no loans": ("#c62828", "--"),
    "one lane": ("#c62828", ":"),
    THREADED: ("#1565c0", ":"),
    "wgpu-py, mapped": ("#1565c0", "-"),
    "wgpu-py, read_buffer": ("#1565c0", "--"),
    "PyTorch, pinned": ("#ef8f00", "-"),
    "PyTorch, plain": ("#ef8f00", "--"),
    "NumPy alone": ("#757575", ":"),
}


def plot_sweep(trips: dict[str, dict[str, float]], device: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 5.4), layout="constrained")
    axes = figure.subplots()
    for name, (color, style) in LINES.items():
        points = {int(size): int(size) / t[name] / 1e9 for size, t in trips.items() if name in t}
        if points:
            width = 2.6 if name == OURS else 1.3
            sizes, rates = list(points), list(points.values())
            axes.loglog(sizes, rates, style, color=color, lw=width, marker=".", label=name)
    ticks = [4**power for power in range(6, 16) if str(4**power) in trips]
    axes.set_xticks(ticks, [show_size(size) for size in ticks])
    axes.set_xticks([], minor=True)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set_title(f"NumPy in, 2x + 1, NumPy out on {device}: higher is better")
    axes.set_xlabel("size of the array: powers of four, 128 MiB, and odd numbers of floats")
    axes.set_ylabel("GB of array a second")
    axes.grid(alpha=0.3)
    axes.legend(ncols=2, loc="lower right")
    figure.savefig(path, dpi=130)


def draw_rates(title: str, size: float, times: Times, path: Path, unit: str = "GB/s") -> None:
    """Write an SVG in the site's classes, with a bar for each contender's speed."""
    least, height = min(times.values()), 40 + 28 * len(times)
    parts = [f'<text class="title" x="4" y="18">{escape(title)}</text>']
    for row, (name, time) in enumerate(times.items()):
        y, width = 34 + 28 * row, max(2, round(390 * least / time))
        rate = size / time / 1e9
        label = f"{rate:,.{0 if rate > 100 else 1}f} {unit}, {show_time(time)}"
        tint = "amber" if "torch" in name.lower() else "green" if "wgpu" in name else "blue"
        parts += [
            f'<text class="small end" x="150" y="{y + 15}">{escape(name)}</text>'
            f'<rect class="box {tint}" x="160" y="{y}" width="{width}" height="21" rx="3"/>'
            f'<text class="small" x="{168 + width}" y="{y + 15}">{label}</text>'
        ]
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 {height}">'
    path.write_text("\n".join([head, *parts, "</svg>\n"]), encoding="utf-8")


def draw_bar_charts(results: dict[str, Any], folder: Path) -> None:
    device = results["machine"]["device"]
    if sums := results.get("sums"):
        title = f"Summing {show_size(sums['bytes'])} on {device}"
        draw_rates(title, sums["bytes"], sums["kernels"], folder / "kernels.svg")
    if products := results.get("products"):
        shape, types = next(iter(products.items()))  # the square one
        for dtype, timed in types.items():
            times = {name: t for name, t in timed.items() if name != OURS and "thin" not in name}
            size, title = 2 * int(shape.split("x")[0]) ** 3 / 1e3, f"{shape} in {dtype} on {device}"
            draw_rates(title, size, times, folder / f"{dtype}.svg", "TFLOP/s")
    if trips := results.get("trips"):
        size = min(max(map(int, trips)), HEADLINES[-1])
        times = {name: trips[str(size)][name] for name in LINES if name in trips[str(size)]}
        title = f"{show_size(size)} to {device} and back"
        draw_rates(title, size, times, folder / "trips.svg")


def draw(results: dict[str, Any], folder: Path) -> None:
    draw_bar_charts(results, folder)
    if trips := results.get("trips"):
        plot_sweep(trips, results["machine"]["device"], folder / "sweep.png")


if __name__ == "__main__":
    draw(json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2]))
