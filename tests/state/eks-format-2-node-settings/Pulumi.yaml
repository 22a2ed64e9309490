name: old-state
runtime: yaml
resources:
  workers:
    type: nodegroup:index:NodeGroup
    properties:
      eks:
        cluster: arn:aws:eks:us-east-1:111111111111:cluster/demo
        rootVolume:
          iops: 4000
        kubelet:
          maxPods: 58
        userData:
          fn::secret: '#!/bin/bash

            echo made-up

            '
        nodeRole:
          tags:
            team: shop
      instanceTypes:
      - m5.large
      minSize: 1
      maxSize: 5
      diskSizeGb: 60
      labels:
        tier: web
      taints:
      - key: tier
        value: web
        effect: NoSchedule
      tags:
        team: shop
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
