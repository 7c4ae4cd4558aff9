# The budget allows one eviction until its replacement runs.
workload: Deployment/default/web
scenario: drain
app: |
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: c, image: c}]
  ---
  apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: web}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
steps:
  - {action: create, pod: web-1}
  - {action: bind, pod: web-1, node: a1}
  - {action: ready, pod: web-1}
  - {action: create, pod: web-2}
  - {action: bind, pod: web-2, node: a1}
  - {action: ready, pod: web-2}
  - {action: cordon, node: a1}
  - {action: evict, pod: web-2}
  - {action: evict, pod: web-1}
error: disruption budget
