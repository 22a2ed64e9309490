"""Where the Makefile leaves the programs under test and the tools that drive them."""

import os
import shutil
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VERSION: str = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
SCHEMA = ROOT / "schema.json"
EXAMPLES = ROOT / "examples"

TARGET = ROOT / (os.environ.get("CARGO_TARGET_DIR") or "target")
PLUGIN = TARGET / "debug" / "pulumi-resource-nodegroup"
SANDBOX = TARGET / "debug" / "nodegroup-sandbox"

TOOLS = ROOT / ".tools"
NODE_MODULES = TOOLS / "npm" / "node_modules"
_chosen_cli = os.environ.get("PULUMI") or str(TOOLS / "bin" / "pulumi")
PULUMI = Path(shutil.which(_chosen_cli) or _chosen_cli).absolute()

# A CLI's own language hosts lie beside it, and come before ours.
SEARCH_PATH = [TOOLS / "venv" / "bin", TOOLS / "node" / "bin", PULUMI.resolve().parent, TOOLS / "bin"]
