name: eks-typescript
description: An autoscaled node group on an existing EKS cluster
runtime: nodejs
config:
  cluster:
    type: string
    description: The cluster's ARN, or its name in the default region
