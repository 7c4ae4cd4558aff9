# A cluster of your own, in a few lines: berth check app.yaml --cluster shape.yaml
apiVersion: berth.dev/v1
kind: Shape
metadata:
  name: production
description: a general pool that can grow, and two tainted nodes for databases
pools:
  - name: general
    count: 6 # over all three zones
    max: 12 # an autoscaler may add nodes up to here
    zones: [eu-west-1a, eu-west-1b, eu-west-1c]
    size: {cpu: 4, memory: 16Gi}
  - name: db
    count: 2
    zones: [eu-west-1a, eu-west-1b]
    labels: {pool: db}
    taints:
      - {key: dedicated, value: db, effect: NoSchedule}
    size: {cpu: 8, memory: 64Gi}
    attachLimit: 25
storageClasses:
  - name: gp3
    default: true
