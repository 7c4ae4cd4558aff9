apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: store}
spec:
  minAvailable: 2
  selector: {matchLabels: {app: store}}
