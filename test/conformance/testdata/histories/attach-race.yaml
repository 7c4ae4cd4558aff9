# The node that was bound last wins the volume.
workload: Deployment/default/web
scenario: deploy
app: |
  apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data}
  spec: {storageClassName: anywhere, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  ---
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 3
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: c, image: c}]
        volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
steps:
  - {action: provision, claim: default/data}
  - {action: create, pod: web-1}
  - {action: bind, pod: web-1, node: a1}
  - {action: create, pod: web-2}
  - {action: bind, pod: web-2, node: a1}
  - {action: create, pod: web-3}
  - {action: bind, pod: web-3, node: b1}
  - {action: attach, claim: default/data, pod: web-3, node: b1}
  - {action: ready, pod: web-3}
effects: {pending: 2}
