"""The commands of the README's Install section."""

import re

from support import paths

WAYS = ("files", "git")
"""The section's code blocks, in their order."""


def install_commands(way: str, language: str) -> list[str]:
    """A block's lines, without those whose comment names another language."""
    section = (paths.ROOT / "README.md").read_text().partition("\n## Install\n")[2].partition("\n## ")[0]
    blocks = dict(zip(WAYS, re.findall(r"```sh\n(.*?)```", section, re.DOTALL), strict=True))
    lines = (line.partition(" # ") for line in blocks[way].splitlines())
    return [command.strip() for command, _, comment in lines if comment.lower() in ("", language)]
