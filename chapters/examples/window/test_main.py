"""Run `python -m unittest` in this folder. pytest works too."""

from pathlib import Path
import subprocess
import sys
from tempfile import TemporaryDirectory
import unittest

import numpy as np
from vksteps import support


class TestPicture(unittest.TestCase):
    def test_it_has_contrast_and_is_its_own_mirror_image(self) -> None:
        with TemporaryDirectory() as folder:
            script, output = Path(__file__).with_name("main.py"), Path(folder, "picture.png")
            # A message from validation makes the script fail, and so the test.
            subprocess.check_call([sys.executable, script, "--size", "250x101", "--output", output])
            pixels = support.load_picture(output, largest_side=250).astype(int)
        self.assertEqual(pixels.shape, (101, 250, 4))
        self.assertGreater(np.ptp(pixels[..., 2]), 100)
        np.testing.assert_allclose(pixels, pixels[:, ::-1], atol=3)
