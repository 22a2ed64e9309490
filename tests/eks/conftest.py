import pytest

from eks import templates
from support.clouds.eks import Eks


@pytest.fixture
def cloud() -> Eks:
    return Eks()


@pytest.fixture
def ec2(sandbox, cloud):
    return cloud.client(sandbox, "ec2")


@pytest.fixture
def template(sandbox, ec2):
    """Gives the launch template data of the only group. The sandbox's operations take no time."""
    sandbox.set_durations(create=0, update=0, roll=0, delete=0)
    return lambda: templates.data_of(ec2, sandbox.group().raw)
