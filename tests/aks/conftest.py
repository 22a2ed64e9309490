import pytest

from support.clouds.aks import Aks


@pytest.fixture
def cloud() -> Aks:
    return Aks()
