name: old-state
runtime: yaml
resources:
  workers:
    type: nodegroup:index:NodeGroup
    properties:
      duplo:
        workspaceId: aaaaaaaaaaaaaaaaaaaaaaa0
        environmentId: aaaaaaaaaaaaaaaaaaaaaaa3
        resourceGroupId: aaaaaaaaaaaaaaaaaaaaaaa2
        scopeIds:
        - aaaaaaaaaaaaaaaaaaaaaaa1
        description: Web nodes
        allocationTag: web
        userData:
          fn::secret: 'echo made-up

            '
        userDataMode: Append
      instanceTypes:
      - m5.large
      minSize: 1
      maxSize: 5
      desiredSize: 2
      diskSizeGb: 60
      labels:
        tier: web
        example.com/customer:
          fn::secret: made-up
      taints:
      - key: tier
        value: web
        effect: NoSchedule
      - key: spare
        effect: PreferNoSchedule
      drain:
        timeout: 20m
      deletionPolicy: DELETE
      tags:
        team: shop
      capacityType: SPOT
  unfinished:
    type: nodegroup:index:NodeGroup
    properties:
      duplo:
        workspaceId: aaaaaaaaaaaaaaaaaaaaaaa0
        environmentId: aaaaaaaaaaaaaaaaaaaaaaa3
        resourceGroupId: aaaaaaaaaaaaaaaaaaaaaaa2
        scopeIds:
        - aaaaaaaaaaaaaaaaaaaaaaa1
      instanceTypes:
      - m5.large
      name: unfinished
    options:
      customTimeouts:
        create: 4s
