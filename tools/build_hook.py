"""Generate the binding's functions and type stubs whenever the project is built or installed."""

from pathlib import Path
import sys
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GenerateBinding(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        sys.path.insert(0, str(Path(self.root, "tools")))
        from vksteps.binding import generator

        generator.update()
