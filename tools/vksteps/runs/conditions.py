"""What the results of `run_all` depend on, besides the programs themselves."""

from vksteps.runs import cache, drivers
from vksteps.runtime.cached import digest


def conditions() -> str:
    """While this digest stays the same, so does the run of any program that ran cleanly."""
    env = drivers.bundled_driver()
    variables = drivers.changed_environment(env)
    chosen = variables.get("PYTHONOPTIMIZE"), None if env else variables.get("DISPLAY")
    return digest(cache._our_code(), cache._describe_tools(), drivers.observe(env), chosen)
