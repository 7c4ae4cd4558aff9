# A bind that a filter refuses cannot be forced.
workload: Deployment/default/web
scenario: deploy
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
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]
steps:
  - {action: create, pod: web-1}
  - {action: bind, pod: web-1, node: a1}
  - {action: ready, pod: web-1}
  - {action: create, pod: web-2}
  - {action: bind, pod: web-2, node: a1}
error: did not bind
