name: scaleway-python
description: An autoscaled pool on an existing Scaleway Kapsule cluster
runtime: python
config:
  clusterId:
    type: string
    description: The cluster's id, such as fr-par/<uuid>
