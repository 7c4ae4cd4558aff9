frames:
  pod: |
    {apiVersion: apps/v1, kind: Deployment, metadata: {name: w}, spec: {selector: {matchLabels: {a: b}},
    template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}], TEXT}}}}
  container: |
    {apiVersion: apps/v1, kind: Deployment, metadata: {name: w}, spec: {selector: {matchLabels: {a: b}},
    template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i, TEXT}]}}}}
  variable: |
    {apiVersion: apps/v1, kind: Deployment, metadata: {name: w}, spec: {selector: {matchLabels: {a: b}},
    template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i, env: [{name: a, valueFrom: {TEXT}}]}]}}}}
  volume: |
    {apiVersion: apps/v1, kind: Deployment, metadata: {name: w}, spec: {selector: {matchLabels: {a: b}},
    template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}], volumes: [{name: v, TEXT}]}}}}
  ephemeral: |
    {apiVersion: apps/v1, kind: Deployment, metadata: {name: w}, spec: {selector: {matchLabels: {a: b}},
    template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}], volumes: [{name: v, ephemeral:
    {volumeClaimTemplate: {metadata: {TEXT}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]}}}}
  annotation: |
    {apiVersion: apps/v1, kind: Deployment, metadata: {name: w}, spec: {selector: {matchLabels: {a: b}},
    template: {metadata: {labels: {a: b}, annotations: {TEXT}}, spec: {containers: [{name: c, image: i}]}}}}
  claim template: |
    {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: w}, spec: {selector: {matchLabels: {a: b}},
    template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}},
    volumeClaimTemplates: [{metadata: {TEXT}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}
  job: |
    {apiVersion: batch/v1, kind: Job, metadata: {name: w}, spec: {completionMode: Indexed, completions: 2,
    template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}, TEXT}}
  claim: |
    {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: w},
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, TEXT}}
  devices: |
    {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: w}, spec: {spec: {devices: {TEXT}}}}
  request: |
    {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: w},
    spec: {devices: {requests: [{name: r, exactly: {deviceClassName: g, TEXT}}]}}}
  constraint: |
    {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: w},
    spec: {devices: {requests: [{name: r, firstAvailable: [{name: s, deviceClassName: g}]}], constraints: [{TEXT}]}}}
  service: |
    {apiVersion: v1, kind: Service, metadata: {name: w}, spec: {TEXT}}
  namespace: |
    {apiVersion: v1, kind: Namespace, metadata: {name: w, labels: {TEXT}}}

slips:
  - in: annotation
    text: 'container.apparmor.security.beta.kubernetes.io/other: runtime/default'
    refused: names no container
  - in: annotation
    text: 'container.apparmor.security.beta.kubernetes.io/c: default'
    refused: localhost/NAME
  - in: annotation
    text: 'container.apparmor.security.beta.kubernetes.io/c: localhost/mine'
  - in: annotation
    text: 'seccomp.security.alpha.kubernetes.io/pod: default'
    refused: localhost/NAME
  - in: annotation
    text: 'seccomp.security.alpha.kubernetes.io/pod: docker/default'
  - in: annotation
    text: 'controller.kubernetes.io/pod-deletion-cost: high'
    refused: whole number
  - in: annotation
    text: 'controller.kubernetes.io/pod-deletion-cost: "-5"'
  - in: annotation
    text: 'kubernetes.io/config.mirror: x'
    refused: needs a nodeName
  - in: pod
    text: 'hostNetwork: true, securityContext: {sysctls: [{name: net.core.somaxconn}]}'
    refused: shares with its host
  - in: pod
    text: 'hostIPC: true, securityContext: {sysctls: [{name: kernel.shmmax}]}'
    refused: shares with its host
  - in: pod
    text: 'hostIPC: true, securityContext: {sysctls: [{name: net.core.somaxconn}]}'
  - in: pod
    text: 'hostNetwork: true, initContainers: [{name: d, image: i, ports: [{containerPort: 1, hostPort: 2}]}]'
  - in: pod
    text: 'os: {name: windows}, securityContext: {runAsUser: 1}'
    refused: os is windows
  - in: pod
    text: 'os: {name: windows}, securityContext: {runAsNonRoot: true}'
  - in: pod
    text: 'os: {name: windows}, resources: {limits: {cpu: 1}}'
    refused: may not be windows
  - in: pod
    text: 'os: {name: linux}, securityContext: {windowsOptions: {}}'
    refused: os is linux
  - in: pod
    text: 'securityContext: {windowsOptions: {hostProcess: true}}'
    refused: hostNetwork
  - in: pod
    text: 'securityContext: {windowsOptions: {hostProcess: true}}, hostNetwork: true'
  - in: pod
    text: 'dnsConfig: {searches: [two words]}'
    refused: searches
  - in: pod
    text: 'dnsConfig: {searches: [a_b.example., .]}'
  - in: pod
    text: 'serviceAccount: Not_This'
    refused: serviceAccount
  - in: container
    text: 'envFrom: [{configMapRef: {name: a-}}]'
  - in: container
    text: 'resources: {limits: {requests.example.com/gpu: 1}}'
    refused: for a quota
  - in: variable
    text: 'fieldRef: {fieldPath: metadata.labels}'
    refused: only to a file
  - in: variable
    text: 'fieldRef: {fieldPath: "metadata.annotations[''Example.com/A'']"}'
  - in: variable
    text: 'resourceFieldRef: {resource: limits.cpu, divisor: 1Mi}'
    refused: divisor
  - in: variable
    text: 'resourceFieldRef: {resource: limits.memory, divisor: 1Mi}'
  - in: variable
    text: 'resourceFieldRef: {resource: limits.memory, divisor: "0"}'
  - in: volume
    text: 'downwardAPI: {items: [{path: a, fieldRef: {fieldPath: spec.nodeName}}]}'
    refused: only to a variable
  - in: volume
    text: 'downwardAPI: {items: [{path: a, resourceFieldRef: {resource: limits.cpu}}]}'
    refused: containerName
  - in: volume
    text: 'configMap: {name: a, items: [{key: a, path: ..a}]}'
    refused: start with ..
  - in: volume
    text: 'projected: {sources: [{secret: {name: a, items: [{key: a, path: p}, {key: b, path: p}]}}]}'
    refused: two files
  - in: volume
    text: 'azureFile: {secretName: a}'
    refused: shareName
  - in: ephemeral
    text: 'name: a'
    refused: only labels
  - in: claim template
    text: 'name: my.data'
    refused: metadata.name
  - in: claim template
    text: 'labels: {a: b}'
    refused: metadata.name
  - in: job
    text: 'successPolicy: {rules: [{}]}'
    refused: needs succeededCount
  - in: job
    text: 'successPolicy: {rules: [{succeededIndexes: 0-2}]}'
    refused: below completions
  - in: job
    text: 'successPolicy: {rules: [{succeededIndexes: 0-1, succeededCount: 2}]}'
  - in: job
    text: 'podFailurePolicy: {rules: [{action: FailIndex, onPodConditions: [{type: A}]}]}'
    refused: backoffLimitPerIndex
  - in: job
    text: 'podFailurePolicy: {rules: [{action: Count, onExitCodes: {containerName: d, operator: In, values: [1]}}]}'
    refused: containerName
  - in: job
    text: 'managedBy: kueue'
    refused: managedBy
  - in: claim
    text: 'dataSourceRef: {kind: VolumeSnapshot, name: a}'
    refused: apiGroup
  - in: claim
    text: 'dataSourceRef: {kind: PersistentVolumeClaim, name: a}'
  - in: devices
    text: 'requests: [{name: a}]'
    refused: one of exactly
  - in: devices
    text: 'requests: [{name: a, exactly: {}}]'
    refused: deviceClassName
  - in: devices
    text: 'requests: [{name: a, exactly: {deviceClassName: g}}, {name: a, exactly: {deviceClassName: g}}]'
    refused: used twice
  - in: request
    text: 'count: -1'
    refused: count
  - in: request
    text: 'allocationMode: All, count: 2'
    refused: count
  - in: request
    text: 'allocationMode: all'
    refused: did you mean
  - in: request
    text: 'selectors: [{cel: {expression: device.driver = "a"}}]'
    refused: expression
  - in: request
    text: 'selectors: [{cel: {expression: device.driver == "a"}}]'
  - in: constraint
    text: 'matchAttribute: numa'
    refused: a domain
  - in: constraint
    text: 'matchAttribute: example.com/numa, requests: [t]'
    refused: claim's requests
  - in: constraint
    text: 'matchAttribute: example.com/numa, requests: [r/s]'
  - in: service
    text: 'ports: [{port: 1}, {port: 2}]'
    refused: several ports
  - in: service
    text: 'ports: [{port: 1, nodePort: 30001}]'
    refused: nodePort
  - in: namespace
    text: 'pod-security.kubernetes.io/enforce: strict'
    refused: one of privileged
  - in: namespace
    text: 'pod-security.kubernetes.io/enforce-version: "1.30"'
    refused: v1.x
  - in: namespace
    text: 'pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.30'
