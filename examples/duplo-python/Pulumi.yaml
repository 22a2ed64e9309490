name: duplo-python
description: An autoscaled node group in an existing DuploCloud resource group
runtime: python
config:
  workspaceId:
    type: string
    description: The workspace's id
  environmentId:
    type: string
    description: The id of the resource group's environment
  resourceGroupId:
    type: string
    description: The id of the resource group, which leads to the cluster
  scopeId:
    type: string
    description: The id of the scope that leads to the AWS account
