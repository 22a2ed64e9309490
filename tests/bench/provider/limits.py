"""Many pools under the rate limits that AKS documents. The other clouds' limits are not in the sandbox."""

from functools import partial
from pathlib import Path

from bench.provider.drivers import STEPS, Done, Ours, observe
from bench.provider.stage import Options, Row, at_once, fresh_stage

CLOUD = "aks"


def measure(options: Options, folder: Path) -> list[Row]:
    """As in `waits`, the steps run at the same time, each on its own sandbox."""
    if CLOUD not in options.clouds:
        return []
    return at_once(partial(_run, options, folder), [(step,) for step in STEPS])


def _run(options: Options, folder: Path, step: str) -> Row:
    groups = options.sizes[2]
    with fresh_stage(folder, groups) as stage:
        driver = Ours(stage, CLOUD, groups)
        if step != "create":
            driver.take("create")
        stage.sandbox.set_durations(latency=options.latency)
        stage.sandbox.draw_durations(*options.durations, seed=options.seed)
        stage.sandbox.aks.enforce_rate_limits()
        row = observe(stage, partial(_take, driver, step))
    return {"cloud": CLOUD, "who": "ours", "groups": groups, "step": step} | row


def _take(driver: Ours, step: str) -> Done:
    """The step's process does not know what the preview's has taken from the buckets."""
    if step in ("create", "update"):
        driver.preview(step)
    return driver.take(step)
