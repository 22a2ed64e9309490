"""The clouds that a test with the `cloud` fixture runs on."""

from support.clouds.cloud import Cloud
from support.clouds.eks import Eks

CLOUDS: list[Cloud] = [Eks()]
