"""Make chosen calls fail.

A fault is `CALL:WHEN=WHAT`, such as `vkQueueSubmit2:2=VK_ERROR_DEVICE_LOST`. WHEN counts that call
from 1, and is a number or a range (`3-6`, `3-`). WHAT is one of:

- a result code. A lost device stays lost;
- a signal such as `SIGINT`, which arrives while the call is in the driver;
- `HANG`: from then on no work ever finishes;
- `MINIMISE`: from then on the surface's extent is 0.
"""

from collections import Counter
from functools import partial
import math
import re
import signal
import threading

from vksteps import support  # noqa: F401  repairs the binding
from vksteps.binding.library import ffi, lib
from vksteps.runs.simulated.loader import Simulator, install

from simulated.devices import DEVICES

WAITS = ("vkWaitForFences", "vkWaitSemaphores")  # their last argument is a timeout
IDLES = ("vkQueueWaitIdle", "vkDeviceWaitIdle", "vkDestroyDevice", "vkDestroySwapchainKHR")
CAN_BE_LOST = (*WAITS, *IDLES[:2], "vkQueueSubmit2", "vkAcquireNextImageKHR", "vkQueuePresentKHR")


class Faults:
    def __init__(self, descriptions):
        self.plan, self.counts, self.happened = [], Counter(), set()
        for text in descriptions:
            call, first, dash, last, what = re.fullmatch(
                r"(\w+):(\d+)(-?)(\d*)=(\w+)", text
            ).groups()
            self.plan.append((call, int(first), float(last or (math.inf if dash else first)), what))

    def watches(self, name):
        return any(name in (call, *IDLES, *CAN_BE_LOST) for call, *_ in self.plan)

    def call(self, name, function, *args):
        self.counts[name] += 1
        count = self.counts[name]
        due = [what for call, a, b, what in self.plan if call == name and a <= count <= b]
        self.happened.update(due)
        if "HANG" in self.happened and name in WAITS + IDLES:
            if name in IDLES or args[-1] == 2**64 - 1:
                threading.Event().wait()
            return lib.VK_TIMEOUT  # at once, as if the time had passed
        code = next((getattr(lib, what) for what in due if what.startswith("VK_")), None)
        if "VK_ERROR_DEVICE_LOST" in self.happened and name in CAN_BE_LOST:
            if name in WAITS + IDLES:
                function(*args)  # on a lost device, a wait still leaves nothing in use
            return lib.VK_ERROR_DEVICE_LOST
        # A suboptimal acquire does acquire, and a rejected present still waits for its semaphore.
        goes_ahead = code in (None, lib.VK_SUBOPTIMAL_KHR) or name == "vkQueuePresentKHR"
        result = function(*args) if goes_ahead else None
        for what in due:
            if what.startswith("SIG"):
                signal.raise_signal(getattr(signal, what))
        return result if code is None else code


class Faulty(Simulator):
    def __init__(self, device, faults):
        super().__init__(device)
        self.faults = faults

    def stand_in(self, name, address):
        function = super().stand_in(name, address)
        if not self.faults.watches(name):
            return function
        return partial(self.faults.call, name, function or ffi.cast(f"PFN_{name}", address))

    def _change_capabilities(self, offer):
        super()._change_capabilities(offer)
        if "MINIMISE" in self.faults.happened:
            offer.currentExtent = offer.minImageExtent = offer.maxImageExtent = (0, 0)


def install_faulty(names, *planned):
    faults = Faults(planned)
    install([Faulty(DEVICES[name], faults) for name in names.split(",")])
