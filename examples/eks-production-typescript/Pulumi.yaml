name: eks-production-typescript
description: The system, Spot and GPU groups of a production EKS cluster
runtime: nodejs
config:
  cluster:
    type: string
    description: The cluster's ARN, or its name in the default region
