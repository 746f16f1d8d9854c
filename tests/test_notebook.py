"""The notebook, on a real kernel. `python tests/test_notebook.py` renews its stored outputs."""

from base64 import b64decode
from contextlib import contextmanager
import io
import json
import os
from pathlib import Path
import re
from tempfile import TemporaryDirectory

from jupyter_client import KernelManager
import numpy as np
import pytest
from vksteps.book import EXAMPLES
from vksteps.paths import ROOT
from vksteps.runs import read_pixels

PATH = ROOT / EXAMPLES / "notebook.ipynb"
NOTEBOOK = json.loads(PATH.read_text("utf-8"))
CELLS = [cell for cell in NOTEBOOK["cells"] if cell["cell_type"] == "code"]


@contextmanager
def start_kernel():
    """Yields run(code) -> the outputs, as a notebook stores them."""

    def run(code):
        outputs = []

        def hear(message):
            kind, content = message["msg_type"], message["content"]
            if kind == "stream" and outputs and outputs[-1].get("name") == content["name"]:
                outputs[-1]["text"] += content["text"]
            elif kind not in ("status", "execute_input"):
                outputs.append({"output_type": kind, **content})

        client.execute_interactive(code, output_hook=hear, timeout=60, stop_on_error=False)
        return outputs

    with TemporaryDirectory() as folder:
        manager = KernelManager(transport="ipc", ip=f"{folder}/kernel")
        env = os.environ | {"IPYTHONDIR": folder, "MALLOC_PERTURB_": "165"}
        manager.start_kernel(cwd=folder, env=env)
        client = manager.client()
        try:
            client.start_channels()
            client.wait_for_ready(timeout=120)
            yield run
        finally:
            client.stop_channels()
            manager.shutdown_kernel()


def text_of(outputs):
    parts = []
    for each in outputs:
        data = each.get("data", {})
        parts += ["".join(each.get("text", "")), *each.get("traceback", ())]
        parts += [] if "image/png" in data else ["".join(data.get("text/plain", ""))]
    return re.sub(r"\x1b\[[\d;]*m", "", "\n".join(filter(None, parts)))


def pictures_of(outputs):
    pngs = (each["data"].get("image/png") for each in outputs if "data" in each)
    return [read_pixels(io.BytesIO(b64decode(png))).astype(int) for png in pngs if png]


@pytest.fixture(scope="module")
def kernel():
    with start_kernel() as run:
        yield run, [run("".join(cell["source"])) for cell in CELLS]


def test_the_stored_outputs_are_what_the_cells_give_each_time(kernel):
    def steady(outputs):
        text = re.sub(r"In\[\d+\]|(?<=llvmpipe).*", "", text_of(outputs))
        return text.replace("Overwriting", "Writing")

    run, first = kernel
    again = [run("".join(cell["source"])) for cell in CELLS]
    for cell, outputs in zip(CELLS * 2, first + again, strict=True):
        assert steady(outputs) == steady(cell["outputs"])
        for found, stored in zip(pictures_of(outputs), pictures_of(cell["outputs"]), strict=True):
            assert np.abs(found - stored).mean() < 1 < found.std()
    assert sum(len(pictures_of(outputs)) for outputs in again) == 1


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("paint(8, 8.0)", "TypeError: VkBufferCreateInfo"),
        ("vk.VkBufferCreateInfo(sise=4)", "size"),
        ("choose_device(instance, 'none such', lambda each: None)", "No suitable device"),
        ("with support.explain_failures():\n    support.compile_shader('no.comp')", "not found"),
        ("with run_commands(gpu) as commands:\n    1 / 0", "ZeroDivisionError"),
        ("{}['no Vulkan here']", "KeyError"),
    ],
)
def test_an_error_shows_the_users_lines_alone(kernel, code, words):
    (error,) = kernel[0](code)
    text = text_of([error])
    assert error["output_type"] == "error" and error["ename"] != "SystemExit"
    assert words in text and code.splitlines()[-1].strip() in text
    assert "Cell In[" in text and "File " not in text, text


def test_a_validation_message_shows_the_users_lines_alone(kernel):
    code = "with ExitStack() as stack:\n    create_buffer(stack, gpu, 64, usage=0)"
    text = text_of(kernel[0](code))
    assert "Validation:" in text and "create_buffer(stack, gpu, 64, usage=0)" in text
    assert {Path(file).stem.isdigit() for file in re.findall('File "(.*)"', text)} == {True}


def test_an_array_outlives_its_memory_and_its_device(kernel):
    run = kernel[0]
    said = run(
        "with ExitStack() as stack:\n"
        "    physical = vk.vkEnumeratePhysicalDevices(create_instance(stack, []))[0]\n"
        "    other = create_device(stack, physical, 0, [], None)\n"
        "    view = create_buffer(stack, other, 1 << 24, 1).data[1::2]\n"
        "    view[:] = 3\n"
    )
    assert said == []
    assert "3, 3, 3], shape=(8388608,)" in text_of(run("view"))
    assert text_of(run("view += 1; int(view.sum())")) == str(4 << 23)


if __name__ == "__main__":
    with start_kernel() as run:
        for count, cell in enumerate(CELLS, 1):
            cell.update(execution_count=count, outputs=run("".join(cell["source"])))
            for output in cell["outputs"]:
                output.get("data", {}).pop("image/jpeg", None)  # Pillow offers both
    PATH.write_text(json.dumps(NOTEBOOK, indent=1) + "\n", "utf-8")
