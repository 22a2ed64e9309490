"""The clouds that a test with the `cloud` fixture runs on."""

from support.clouds.aks import Aks
from support.clouds.cloud import Cloud
from support.clouds.duplo import Duplo
from support.clouds.eks import Eks
from support.clouds.gke import Gke
from support.clouds.scaleway import Scaleway

CLOUDS: list[Cloud] = [Eks(), Gke(), Scaleway(), Duplo(), Aks()]
