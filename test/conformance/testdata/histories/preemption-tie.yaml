# Two nodes have victims of the lowest priority, so either can be forced.
workload: Deployment/default/web
scenario: deploy
cluster: |
  apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata: {name: medium}
  value: 10
  ---
  apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata: {name: high}
  value: 100
  ---
  apiVersion: v1
  kind: Pod
  metadata: {name: on-a1}
  spec: {nodeName: a1, containers: [{name: c, image: c, resources: {requests: {cpu: 2}}}]}
  ---
  apiVersion: v1
  kind: Pod
  metadata: {name: on-b1}
  spec: {nodeName: b1, containers: [{name: c, image: c, resources: {requests: {cpu: 2}}}]}
  ---
  apiVersion: v1
  kind: Pod
  metadata: {name: on-c1}
  spec: {nodeName: c1, priorityClassName: medium, containers: [{name: c, image: c, resources: {requests: {cpu: 2}}}]}
app: |
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        priorityClassName: high
        containers: [{name: c, image: c, resources: {requests: {cpu: 1}}}]
steps:
  - {action: create, pod: web-1}
  - {action: preempt, workload: Pod/default/on-b1, pod: on-b1, node: b1, for: web-1}
  - {action: gone, workload: Pod/default/on-b1, pod: on-b1}
  - {action: bind, pod: web-1, node: b1}
  - {action: ready, pod: web-1}
effects: {}
