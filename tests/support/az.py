"""A stand-in for Azure's CLI, as a script of the test's own."""

import json
import shlex
import time
from pathlib import Path


def install_az(home: Path, script: str) -> str:
    """The folder of an `az` that writes its arguments to `home/az.log`, a line for each run, and then runs `script`."""
    program = home / "bin" / "az"
    program.parent.mkdir(exist_ok=True)
    program.write_text(f'#!/bin/sh\necho "$*" >> {shlex.quote(str(home / "az.log"))}\n{script}\n')
    program.chmod(0o755)
    return str(program.parent)


def printing(token: str) -> str:
    """The script of an `az` that is logged in."""
    answer = {"accessToken": token, "tokenType": "Bearer", "expires_on": int(time.time()) + 3600}
    return f"echo {shlex.quote(json.dumps(answer))}"
