name: gke-typescript
description: An autoscaled node pool on an existing GKE cluster
runtime: nodejs
config:
  cluster:
    type: string
    description: The cluster's id, projects/<project>/locations/<location>/clusters/<name>
