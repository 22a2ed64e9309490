name: eks-production-python
description: The system, Spot and GPU groups of a production EKS cluster
runtime: python
config:
  cluster:
    type: string
    description: The cluster's ARN, or its name in the default region
