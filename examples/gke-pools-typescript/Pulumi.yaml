name: gke-pools-typescript
description: A map of node pools, one with a shared GPU, on a GKE cluster with Workload Identity
runtime: nodejs
config:
  cluster:
    type: string
    description: The cluster's id, projects/<project>/locations/<location>/clusters/<name>
