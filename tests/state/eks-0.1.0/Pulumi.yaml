name: old-state
runtime: yaml
resources:
  workers:
    type: nodegroup:index:NodeGroup
    properties:
      eks:
        cluster: arn:aws:eks:us-east-1:111111111111:cluster/demo
        updateStrategy: MINIMAL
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
      version: '1.34'
      autoRepair: true
      upgrade:
        maxUnavailable: 2
  unfinished:
    type: nodegroup:index:NodeGroup
    properties:
      eks:
        cluster: arn:aws:eks:us-east-1:111111111111:cluster/demo
        nodeRoleArn: arn:aws:iam::111111111111:role/demo-nodes
        subnetIds:
        - subnet-private-a
        - subnet-private-b
      instanceTypes:
      - m5.large
      name: unfinished
    options:
      customTimeouts:
        create: 4s
