# Two Immediate volumes in one zone leave the second pod no node.
workload: StatefulSet/default/web
scenario: deploy
app: |
  apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: web}
  spec:
    replicas: 2
    volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: zonal, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: c, image: c}]
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]
steps:
  - {action: create, pod: web-0}
  - {action: provision, claim: default/data-web-0, topology: {topology.kubernetes.io/zone: c}}
  - {action: bind, pod: web-0, node: c1}
  - {action: ready, pod: web-0}
  - {action: create, pod: web-1}
  - {action: provision, claim: default/data-web-1, topology: {topology.kubernetes.io/zone: c}}
effects: {pending: 1}
