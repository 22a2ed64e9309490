import pytest

from support.clouds.scaleway import Scaleway


@pytest.fixture
def cloud() -> Scaleway:
    return Scaleway()
