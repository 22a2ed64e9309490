"""What can be said of the README's Install section without running it, which `make test-install` does."""

import re

import pytest

from install.readme import WAYS, install_commands
from support import paths


@pytest.mark.parametrize("way", WAYS)
def test_every_command_names_its_source_and_this_version(way, language):
    commands = install_commands(way, language)

    assert set(re.findall(r"\d+\.\d+\.\d+", " ".join(commands))) == {paths.VERSION}
    assert [command for command in commands if not re.search("--file |<folder>/|<repository URL>", command)] == []
