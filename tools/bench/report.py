"""The results as Markdown tables."""

from typing import Any

OURS, COLD, THREADED = "vksteps", "vksteps, no SPIR-V yet", "wgpu-py, threads"
HEADLINES = (2**12, 2**27)  # the sizes of round trip that get more samples, and a row of their own
RIVALS = {  # the best of each group counts
    "wgpu-py": ["wgpu-py", "wgpu-py, read_buffer", "wgpu-py, mapped", "wgpu-py, Vulkan only"],
    THREADED: [THREADED],
    "PyTorch": ["PyTorch", "PyTorch, plain", "PyTorch, pinned", "torch.sum"],
    "NumPy alone": ["NumPy alone"],
}
Times = dict[str, float]  # seconds, by contender


def show_time(seconds: float) -> str:
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def show_size(size: int) -> str:
    power = min((size.bit_length() - 1) // 10, 3)
    return f"{size / 1024**power:.4g} {['B', 'KiB', 'MiB', 'GiB'][power]}"


def table(head: list[str], rows: list[list[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(head, *rows, strict=True)]
    lines = [head, ["-" * width for width in widths], *rows]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def time_table(corner: str, rows: dict[str, Times]) -> str:
    names = list({name: None for times in rows.values() for name in times})
    cells = [
        [title, *(show_time(times[name]) if name in times else "" for name in names)]
        for title, times in rows.items()
    ]
    return table([corner, *names], cells)


def lead(times: Times, rival: str, ours: str = OURS) -> float:
    """Return the rival's best time divided by ours, or 0 if it took no part."""
    return min((times[name] for name in RIVALS[rival] if name in times), default=0) / times[ours]


def compare(job: str, times: Times, ours: str = OURS) -> list[str]:
    leads = (lead(times, rival, ours) for rival in RIVALS)
    return [job, *(f"{ratio:.2f}×" if ratio else "" for ratio in leads)]


def find_worst(trips: dict[int, Times], rival: str) -> str:
    leads = [(ratio, size) for size, times in trips.items() if (ratio := lead(times, rival))]
    return f"{min(leads)[0]:.2f}× at {show_size(min(leads)[1])}" if leads else ""


def list_leads(results: dict[str, Any]) -> list[list[str]]:
    trips = {int(size): times for size, times in results.get("trips", {}).items()}
    rows = [compare(f"round trip, {show_size(s)}", trips[s]) for s in HEADLINES if s in trips]
    if trips:
        rows.append(["round trip, our worst size", *(find_worst(trips, each) for each in RIVALS)])
    if starts := results.get("starts", {}).get("processes"):
        rows.append(compare("process start to first result", starts["first result"]))
        rows.append(compare("the same, with no SPIR-V yet", starts["first result"], COLD))
        rows.append(compare("process start to exit", starts["exit"]))
    if sums := results.get("sums"):
        job = f"sum of {show_size(sums['bytes'])}"
        rows.append(compare(f"{job}, call to float", sums["calls"]))
        if "torch.sum" in sums["kernels"]:
            rows.append(compare(f"{job}, on the GPU", sums["kernels"], sums["best"]))
    rows += [compare(f"product, {job}", times) for job, times in list_products(results).items()]
    return rows + [compare(f"frame, {job}", times) for job, times in list_frames(results).items()]


def list_frames(results: dict[str, Any]) -> dict[str, Times]:
    return {
        f"{int(count):,} objects, {what}": times
        for count, timings in results.get("frames", {}).items()
        for what, times in timings.items()
    }


def list_products(results: dict[str, Any]) -> dict[str, Times]:
    return {
        f"{shape}, {dtype}": {name: t for name, t in times.items() if name in (OURS, *RIVALS)}
        for shape, types in results.get("products", {}).items()
        for dtype, times in types.items()
    }


def describe(results: dict[str, Any]) -> str:
    parts = ["; ".join(f"{name} {value}" for name, value in results["machine"].items())]
    if trips := results.get("trips"):
        parts.append(time_table("round trip", {show_size(int(s)): t for s, t in trips.items()}))
    if sums := results.get("sums"):
        for kind, title in [("kernels", "sum, on the GPU"), ("calls", "sum, call to float")]:
            rows = [
                [name, show_time(time), f"{sums['bytes'] / time / 1e9:,.1f}"]
                for name, time in sums[kind].items()
            ]
            parts.append(table([title, "time", "GB/s"], rows))
    if starts := results.get("starts"):
        parts.append(time_table("from start to", starts["processes"]))
        parts.append(time_table("pipelines", {"all sums": starts["pipelines"]}))
    if products := list_products(results):
        parts.append(time_table("product", products))
    if frames := list_frames(results):
        parts.append(time_table("frame", frames))
    return "\n\n".join([*parts, table(["their time ÷ ours", *RIVALS], list_leads(results))]) + "\n"
