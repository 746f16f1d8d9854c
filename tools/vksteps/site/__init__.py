"""Make the book's site from its chapters, steps and runs."""

from vksteps.site.build import build_site
from vksteps.site.output import default_output

__all__ = ["build_site", "default_output"]
