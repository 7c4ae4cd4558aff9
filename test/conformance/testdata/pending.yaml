# Two nodes with a running pod each, and a claim for each way in which a volume keeps a pod Pending.
apiVersion: v1
kind: Node
metadata: {name: a1, labels: {kubernetes.io/hostname: a1, topology.kubernetes.io/zone: a}}
status:
  allocatable: {cpu: "2", memory: 4Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: a1}
spec:
  drivers:
    - {name: disk.example.com, nodeID: a1, topologyKeys: [topology.kubernetes.io/zone], allocatable: {count: 1}}
    - {name: lvm.example.com, nodeID: a1, topologyKeys: [kubernetes.io/hostname]}
---
apiVersion: v1
kind: Pod
metadata: {name: peer-a1, labels: {app: peer, tier: all}}
spec:
  nodeName: a1
  containers: [{name: c, image: c, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: "1"}}}]
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: shunned}}}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: exclusive}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: b1, labels: {kubernetes.io/hostname: b1, topology.kubernetes.io/zone: b}}
status:
  allocatable: {cpu: "2", memory: 4Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: b1}
spec:
  drivers:
    - {name: disk.example.com, nodeID: b1, topologyKeys: [topology.kubernetes.io/zone], allocatable: {count: 1}}
    - {name: lvm.example.com, nodeID: b1, topologyKeys: [kubernetes.io/hostname]}
---
apiVersion: v1
kind: Pod
metadata: {name: peer-b1, labels: {app: peer, tier: all}}
spec:
  nodeName: b1
  containers: [{name: c, image: c, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: "1"}}}]
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: shunned}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: heavy}
handler: heavy
overhead: {podFixed: {cpu: 1500m}}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: lvm.example.com}
spec: {storageCapacity: true}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: disk}
provisioner: disk.example.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: pinned}
provisioner: disk.example.com
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [c]}]}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: sized}
provisioner: lvm.example.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: static}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: immediate}
provisioner: kubernetes.io/no-provisioner
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: {name: small}
storageClassName: sized
nodeTopology: {}
capacity: 512Mi
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: first}
spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: second}
spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: pinned}
spec: {storageClassName: pinned, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: sized}
spec: {storageClassName: sized, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: static}
spec: {storageClassName: static, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: immediate}
spec: {storageClassName: immediate, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: far, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
spec: {volumeName: far, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: far}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: default, name: far}
  csi: {driver: lvm.example.com, volumeHandle: far}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [c]}]}]}}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: labelled, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
spec: {volumeName: labelled, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: labelled, labels: {topology.kubernetes.io/zone: c}}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: default, name: labelled}
  csi: {driver: lvm.example.com, volumeHandle: labelled}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: exclusive, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
spec: {volumeName: exclusive, accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: exclusive}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOncePod]
  claimRef: {namespace: default, name: exclusive}
  csi: {driver: lvm.example.com, volumeHandle: exclusive}
status: {phase: Bound}
