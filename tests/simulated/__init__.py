"""More simulated devices than a reader needs, and faults to provoke on them.

python tests/simulated plain,discrete chapters/03_compute_buffer/main.py --count 63
run_chapter("03", "--count", 63, **simulate("plain", "vkQueueSubmit2:1=VK_ERROR_DEVICE_LOST"))
"""

from pathlib import Path


def simulate(devices, *faults):
    """Return the options for `run_chapter`. See devices.py and faults.py for the choices."""
    prelude = Path(__file__).with_name("prelude.py")
    return {"prelude": prelude, "env": {"SIMULATE": " ".join([devices, *faults])}}
