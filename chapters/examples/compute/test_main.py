"""Run `python -m unittest` in this folder. pytest works too."""

from contextlib import ExitStack
import unittest

from main import compute, open_gpu
import numpy as np
from vksteps import support


class TestCompute(unittest.TestCase):
    def test_it_agrees_with_numpy(self) -> None:
        # With explain_failures, a message from validation makes the test fail too.
        with support.explain_failures(), ExitStack() as stack:
            gpu = open_gpu(stack)
            for count in (1, 63, 65, 1009):  # none fills its last workgroup
                numbers = np.random.default_rng(count).integers(2**16, size=count, dtype=np.uint32)
                np.testing.assert_array_equal(compute(stack, gpu, numbers), numbers * numbers)
