# The budget wants as many pods as there are, so none may ever be evicted.
# Nothing shows until the first node upgrade, which then hangs.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: queue
spec:
  minAvailable: 3
  selector:
    matchLabels: {app: queue}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: queue
spec:
  serviceName: queue
  replicas: 3
  selector:
    matchLabels: {app: queue}
  template:
    metadata:
      labels: {app: queue}
    spec:
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels: {app: queue}
      containers:
        - name: nats
          image: nats:2.11
          resources:
            requests: {cpu: 100m, memory: 256Mi}
