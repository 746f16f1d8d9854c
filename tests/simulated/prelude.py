"""Run before a script: installs the devices and faults that the variable SIMULATE names."""

from importlib import import_module
import os
from pathlib import Path
import sys

sys.path.append(str(Path(__file__).resolve().parents[1]))
import_module("simulated.faults").install_faulty(*os.environ["SIMULATE"].split())
