# Which of two pods on one node goes first is a tie.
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
  - {action: delete, pod: web-1}
  - {action: gone, pod: web-1}
  - {action: create, pod: web-4, revision: 1}
  - {action: bind, pod: web-4, node: c1}
  - {action: ready, pod: web-4}
  - {action: delete, pod: web-3}
effects: {}
