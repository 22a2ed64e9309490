"""Starts and stops the sandbox."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from support import paths
from support.certificates import sandbox_files
from support.environment import cleared_environment
from support.sandbox import Sandbox


@contextmanager
def running_sandbox(home: Path) -> Iterator[Sandbox]:
    """A fresh sandbox. It ends with its stdin, so it cannot outlive this process even if that is killed."""
    certificate, key = sandbox_files()
    with subprocess.Popen(
        [paths.SANDBOX, "--exit-with-stdin", "--certificate", certificate, "--key", key],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=cleared_environment(home),
        text=True,
    ) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, "the sandbox ended before it printed its address"
            yield Sandbox(url)
        finally:
            process.kill()
