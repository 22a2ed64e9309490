name: old-state
runtime: yaml
resources:
  workers:
    type: nodegroup:index:NodeGroup
    properties:
      gke:
        cluster: projects/demo-project/locations/us-central1-a/clusters/demo
        locationPolicy: ANY
        maxPodsPerNode: 64
        nodeConfig:
          diskType: pd-ssd
          tags:
          - web
          metadata:
            note: kept
          kubeletConfig:
            cpuManagerPolicy: static
          shieldedInstanceConfig:
            enableSecureBoot: true
      instanceTypes:
      - e2-medium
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
      upgrade:
        maxSurge: 2
  unfinished:
    type: nodegroup:index:NodeGroup
    properties:
      gke:
        cluster: projects/demo-project/locations/us-central1-a/clusters/demo
      instanceTypes:
      - e2-medium
      name: unfinished
    options:
      customTimeouts:
        create: 4s
