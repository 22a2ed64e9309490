import pytest

from support.clouds.eks import Eks


@pytest.fixture
def cloud() -> Eks:
    return Eks()
