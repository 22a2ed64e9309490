name: gke-python
description: An autoscaled node pool on an existing GKE cluster
runtime: python
config:
  cluster:
    type: string
    description: The cluster's id, projects/<project>/locations/<location>/clusters/<name>
