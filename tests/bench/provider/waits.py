"""Lifecycles with operations as long as real ones: how late each end is noticed, and with how many requests.

A step is a process of its own, which knows nothing of the last. So every step of every provider runs at the same time,
each on its own sandbox with groups that were made beforehand in no time, and the part lasts one operation.
"""

import threading
from functools import partial
from pathlib import Path

from bench.provider import baselines
from bench.provider.drivers import driver_of, observe, subjects
from bench.provider.stage import Options, Row, at_once, count_requests, fresh_stage

LONG_STEPS = ("create", "update", "delete")


def measure(options: Options, folder: Path) -> list[Row]:
    cases = [(*subject, step) for subject in subjects(options.clouds) for step in LONG_STEPS]
    all_prepared = threading.Barrier(len(cases))

    def run(cloud: str, who: str, step: str) -> list[Row]:
        try:
            return [{"cloud": cloud, "who": who} | row for row in _run(options, folder, all_prepared, cloud, who, step)]
        except threading.BrokenBarrierError:
            return []  # The case that broke it raises the reason.
        except BaseException:
            all_prepared.abort()
            raise

    rows = [row for rows in at_once(run, cases) for row in rows]
    return rows + [
        baselines.compute(row, options.sizes[1], options.latency)
        for row in rows
        if row["step"] in baselines.HABITS.get(row["cloud"], ())
    ]


def _run(options: Options, folder: Path, all_prepared: threading.Barrier, cloud: str, who: str, step: str) -> list[Row]:
    groups, rows = options.sizes[1], []
    with fresh_stage(folder, groups) as stage, driver_of(stage, cloud, who, groups) as driver:
        if step != "create":
            driver.take("create")
        stage.sandbox.set_durations(latency=options.latency)
        if step == "update":
            rows.append({"step": "refresh"} | observe(stage, partial(driver.take, "refresh")))
        if step != "delete":
            stage.sandbox.clear_log()
            driver.preview(step)
            rows.append({"step": "preview", "operations": []} | count_requests(stage.sandbox.requests()))

        stage.sandbox.draw_durations(*options.durations, seed=options.seed)
        all_prepared.wait()
        rows.append({"step": step} | observe(stage, partial(driver.take, step)))
    assert len(rows[-1]["operations"]) == groups, f"{who} on {cloud}: not every {step} was an operation"
    return rows
