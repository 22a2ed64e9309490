name: eks-yaml
description: An autoscaled node group on an existing EKS cluster
runtime: yaml
config:
  cluster:
    type: string

resources:
  # The node role, the private subnets and the Arm image are worked out from the cluster and the instance type.
  workers:
    type: nodegroup:NodeGroup
    properties:
      eks:
        cluster: ${cluster}
      instanceTypes: [m7g.large]
      minSize: 2
      maxSize: 20
      labels:
        tier: web
      taints:
        - { key: tier, value: web, effect: NoSchedule }

outputs:
  name: ${workers.name}
  size: ${workers.currentSize}
