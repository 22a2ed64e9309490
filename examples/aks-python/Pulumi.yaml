name: aks-python
description: An autoscaled node pool on an existing AKS cluster
runtime: python
config:
  cluster:
    type: string
    description: The cluster's id, /subscriptions/<id>/resourceGroups/<group>/providers/Microsoft.ContainerService/managedClusters/<name>
