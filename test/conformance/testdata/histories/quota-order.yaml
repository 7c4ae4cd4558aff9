# The quota has room for two of a DaemonSet's pods, and the history says which.
workload: DaemonSet/default/web
scenario: deploy
cluster: |
  apiVersion: v1
  kind: ResourceQuota
  metadata: {name: pods}
  spec: {hard: {pods: "2"}}
app: |
  apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: c, image: c}]
steps:
  - {action: create, pod: web-1, node: c1}
  - {action: create, pod: web-2, node: a1}
  - {action: bind, pod: web-1, node: c1}
  - {action: ready, pod: web-1}
  - {action: bind, pod: web-2, node: a1}
  - {action: ready, pod: web-2}
effects: {rejected: 1}
