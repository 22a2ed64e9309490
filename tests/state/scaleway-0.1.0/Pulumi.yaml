name: old-state
runtime: yaml
resources:
  workers:
    type: nodegroup:index:NodeGroup
    properties:
      scaleway:
        clusterId: fr-par/11111111-1111-4111-8111-111111111111
        tags:
        - shop
        rootVolumeType: sbs_5k
        userData:
          cloud-init:
            fn::secret: '#cloud-config

              '
        startupTaints:
        - key: starting
          effect: NoSchedule
      instanceTypes:
      - PRO2-XXS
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
      version: '1.36'
      autoRepair: true
      upgrade:
        maxSurge: 2
  unfinished:
    type: nodegroup:index:NodeGroup
    properties:
      scaleway:
        clusterId: fr-par/11111111-1111-4111-8111-111111111111
      instanceTypes:
      - PRO2-XXS
      name: unfinished
    options:
      customTimeouts:
        create: 4s
