"""The validation layer's own extensions are asked for and printed."""

from vksteps.tutor.goal import Seen, Trial

TRIALS = [Trial()]


def check(run: Seen) -> str | None:
    queries = [call for call in run.calls if call.name == "vkEnumerateInstanceExtensionProperties"]
    if not any(call.args["pLayerName"] for call in queries):
        return "The script never asks for the extensions of a layer."
    if "VK_EXT_validation_features" not in run.output:
        return "VK_EXT_validation_features is not in the output."
    return None
