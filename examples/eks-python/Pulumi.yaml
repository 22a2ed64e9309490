name: eks-python
description: An autoscaled node group on an existing EKS cluster
runtime: python
config:
  cluster:
    type: string
    description: The cluster's ARN, or its name in the default region
