import pytest

from support.clouds.gke import Gke


@pytest.fixture
def cloud() -> Gke:
    return Gke()
