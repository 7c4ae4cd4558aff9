# One pod to a node, on a cluster of three nodes (--shape compact). It deploys.
# A rollout must start a fourth pod before it may stop one, since the default
# maxUnavailable of 25% rounds down to 0, and no node is left for that pod.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  replicas: 3
  selector:
    matchLabels: {app: gateway}
  template:
    metadata:
      labels: {app: gateway}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: gateway}
      containers:
        - name: nginx
          image: nginx:1.29
          resources:
            requests: {cpu: 200m, memory: 128Mi}
