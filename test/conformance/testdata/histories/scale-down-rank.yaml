# Pods that share a node go before one that is alone, and no mark overrides that.
workload: Deployment/default/web
scenario: rollout
app: |
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 3
    strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: c, image: c}]
steps:
  - {action: create, pod: web-1}
  - {action: bind, pod: web-1, node: a1}
  - {action: ready, pod: web-1}
  - {action: create, pod: web-2}
  - {action: bind, pod: web-2, node: a1}
  - {action: ready, pod: web-2}
  - {action: create, pod: web-3}
  - {action: bind, pod: web-3, node: b1}
  - {action: ready, pod: web-3}
  - {action: update, revision: 1}
  - {action: delete, pod: web-3}
error: did not delete
