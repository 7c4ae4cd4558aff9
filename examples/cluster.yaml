# A small cluster, as `kubectl get -o yaml` would dump it, cut down to what matters.
# The pod search is Pending: its volume is in zone-a, and that zone has no room.
#
#   berth explain pod/search --cluster cluster.yaml
apiVersion: v1
kind: Node
metadata:
  name: node-a1
  labels: {kubernetes.io/hostname: node-a1, topology.kubernetes.io/zone: zone-a}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: node-a2
  labels: {kubernetes.io/hostname: node-a2, topology.kubernetes.io/zone: zone-a}
spec:
  taints:
    - {key: dedicated, value: gpu, effect: NoSchedule}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: node-b1
  labels: {kubernetes.io/hostname: node-b1, topology.kubernetes.io/zone: zone-b}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: node-b2
  labels: {kubernetes.io/hostname: node-b2, topology.kubernetes.io/zone: zone-b}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: pv-index
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 50Gi}
  claimRef: {namespace: default, name: index}
  iscsi: {targetPortal: "192.0.2.10:3260", iqn: "iqn.2024-01.com.example:index", lun: 0}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: topology.kubernetes.io/zone, operator: In, values: [zone-a]}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: index
  annotations: {pv.kubernetes.io/bind-completed: "yes"}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 50Gi}
  volumeName: pv-index
status: {phase: Bound}
---
apiVersion: v1
kind: Pod
metadata:
  name: importer
spec:
  nodeName: node-a1
  containers:
    - name: importer
      image: python:3.13
      resources:
        requests: {cpu: 2500m, memory: 4Gi}
status:
  phase: Running
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: search
spec:
  containers:
    - name: search
      image: solr:9
      resources:
        requests: {cpu: 2, memory: 8Gi}
  volumes:
    - name: index
      persistentVolumeClaim: {claimName: index}
status: {phase: Pending}
