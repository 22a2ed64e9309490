name: scaleway-typescript
description: An autoscaled pool on an existing Scaleway Kapsule cluster
runtime: nodejs
config:
  clusterId:
    type: string
    description: The cluster's id, such as fr-par/<uuid>
