# A web server that deploys, rolls out, drains and survives the loss of a zone.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app: web}
          # Spread each revision by itself, so that old pods do not skew a rollout.
          matchLabelKeys: [pod-template-hash]
          # Stop counting a zone whose nodes are all cordoned or dead.
          nodeTaintsPolicy: Honor
      containers:
        - name: nginx
          image: nginx:1.29
          resources:
            requests: {cpu: 100m, memory: 128Mi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: web
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: web}
