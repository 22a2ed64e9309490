import pytest

from support.clouds.duplo import Duplo


@pytest.fixture
def cloud() -> Duplo:
    return Duplo()
