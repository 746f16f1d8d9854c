"""A ray query finds the shadows, and the picture is as bright as it was."""

from vksteps.tutor.goal import Seen, Trial, goal_of

ARGS = ["--output", "result.png", "--size", "64x48", "--frames", "1", "--samples", "1"]
TRIALS = [Trial(" ".join(ARGS))]
RAY_QUERY = 4472  # SPIR-V's capability


def check(run: Seen) -> str | None:
    pipeline = goal_of(__file__).find_launches(run)[-1].pipeline
    if not any(RAY_QUERY in shader.capabilities for _, shader in pipeline.shaders):
        return "Trace the shadow ray with a ray query."
    if abs(run.pixels.astype(float) - run.book().pixels).mean() > 1:
        return "The shadows should fall where they did."
    return None
