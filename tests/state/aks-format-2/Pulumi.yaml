name: old-state
runtime: yaml
resources:
  workers:
    type: nodegroup:index:NodeGroup
    properties:
      aks:
        cluster: /subscriptions/00000000-0000-4000-8000-00000000a2e5/resourceGroups/shop/providers/Microsoft.ContainerService/managedClusters/demo
        zones:
        - '1'
        - '2'
        maxPods: 60
        upgradeSettings:
          drainTimeoutMinutes: 45
      instanceTypes:
      - Standard_D2s_v5
      minSize: 1
      maxSize: 5
      diskSizeGb: 60
      labels:
        tier: web
      taints:
      - key: tier
        value: web
        effect: NoSchedule
      capacityType: SPOT
      tags:
        team: shop
  unfinished:
    type: nodegroup:index:NodeGroup
    properties:
      aks:
        cluster: /subscriptions/00000000-0000-4000-8000-00000000a2e5/resourceGroups/shop/providers/Microsoft.ContainerService/managedClusters/demo
      instanceTypes:
      - Standard_D2s_v5
      name: unfinished
    options:
      customTimeouts:
        create: 4s
