- kind: VMCluster
  group: operator.victoriametrics.com
  resource: vmclusters
  operator: VictoriaMetrics operator 0.74.1
  withoutPods: [VMServiceScrape, VMPodScrape, VMNodeScrape, VMStaticScrape, VMScrapeConfig, VMProbe, VMRule, VMUser, VMAlertmanagerConfig]
  let:
    parts:
      - $if: ${spec.vmstorage}
        role: vmstorage
        options: ${spec.vmstorage}
        volume: vmstorage-db
        ports:
          - {name: http, number: "${spec.vmstorage.port}", usual: 8482}
          - {name: vminsert, number: "${spec.vmstorage.vmInsertPort}", usual: 8400}
          - {name: vmselect, number: "${spec.vmstorage.vmSelectPort}", usual: 8401}
        cpu: {requests: {cpu: 250m}, limits: {cpu: 1000m}}
        memory: {requests: {memory: 500Mi}, limits: {memory: 1500Mi}}
      - $if: ${spec.vmselect}
        role: vmselect
        options: ${spec.vmselect}
        volume: vmselect-cachedir
        ports: [{name: http, number: "${spec.vmselect.port}", usual: 8481}]
        cpu: {requests: {cpu: 100m}, limits: {cpu: 500m}}
        memory: {requests: {memory: 500Mi}, limits: {memory: 1000Mi}}
      - $if: ${spec.vminsert}
        role: vminsert
        options: ${spec.vminsert}
        ports: [{name: http, number: "${spec.vminsert.port}", usual: 8480}]
        cpu: {requests: {cpu: 150m}, limits: {cpu: 500m}}
        memory: {requests: {memory: 200Mi}, limits: {memory: 500Mi}}
  makes:
    - $each: {part: "${parts}"}
      $let:
        options: ${part.options}
        given: ${options.resources}
        called: {$if: "${spec.useLegacyNaming}", $value: "${name}-${part.role}", $else: "${part.role}-${name}"}
        own:
          app.kubernetes.io/name: ${part.role}
          app.kubernetes.io/instance: ${name}
          app.kubernetes.io/component: monitoring
          managed-by: vm-operator
        template:
          metadata:
            labels:
              $merge: ["${options.podMetadata.labels}", "${own}"]
          spec:
            $merge:
              - containers:
                  - name: ${part.role}
                    ports:
                      $each: {port: "${part.ports}"}
                      $if: ${options.hostNetwork}
                      name: ${port.name}
                      containerPort: {$if: "${port.number}", $value: "${int(port.number)}", $else: "${port.usual}"}
                    resources:
                      $merge:
                        - $if: ${options.useDefaultResources ?? true}
                          $merge:
                            - {$unless: "${given.requests.cpu ?? given.limits.cpu}", $value: "${part.cpu}"}
                            - {$unless: "${given.requests.memory ?? given.limits.memory}", $value: "${part.memory}"}
                        - ${given}
                topologySpreadConstraints:
                  $each: {spread: "${options.topologySpreadConstraints}"}
                  $merge:
                    - {$unless: "${spread.labelSelector}", labelSelector: {matchLabels: "${own}"}}
                    - ${spread}
              - containers: ${options.containers}
                initContainers: ${options.initContainers}
                volumes: ${options.volumes}
                affinity: ${options.affinity}
                tolerations: ${options.tolerations}
                nodeSelector: ${options.nodeSelector}
                priorityClassName: ${options.priorityClassName}
                runtimeClassName: ${options.runtimeClassName}
                schedulerName: ${options.schedulerName}
                hostNetwork: ${options.hostNetwork}
      $value:
        - $if: ${part.volume}
          kind: StatefulSet
          name: ${called}
          spec:
            replicas: ${options.replicaCount ?? 1}
            podManagementPolicy:
              $if: ${options.?rollingUpdateStrategy.orValue('') == 'RollingUpdate' || options.?minReadySeconds.orValue(0) > 0}
              $value: OrderedReady
              $else: Parallel
            # By default the set says OnDelete, and the operator deletes the pods.
            updateStrategy: {type: RollingUpdate}
            template: ${template}
            volumeClaimTemplates:
              - $if: ${has(options.storage) && !has(options.storage.emptyDir)}
                $merge:
                  - metadata: {name: "${part.volume}"}
                    spec: {accessModes: [ReadWriteOnce]}
                  - ${options.storage.volumeClaimTemplate}
              - ${options.claimTemplates}
          $else:
            kind: Deployment
            name: ${called}
            spec:
              replicas: ${options.replicaCount ?? 1}
              strategy: {type: "${options.updateStrategy}", rollingUpdate: "${options.rollingUpdate}"}
              template: ${template}
        - $if: ${options.podDisruptionBudget}
          kind: PodDisruptionBudget
          name: ${called}
          spec:
            minAvailable: ${options.podDisruptionBudget.minAvailable}
            maxUnavailable: ${options.podDisruptionBudget.maxUnavailable}
            unhealthyPodEvictionPolicy: ${options.podDisruptionBudget.unhealthyPodEvictionPolicy}
            selector: {matchLabels: "${options.podDisruptionBudget.selectorLabels ?? own}"}
  unmodelled:
    - {$if: "${spec.requestsLoadBalancer.enabled}", $value: the pods of requestsLoadBalancer}
    - {$if: "${spec.vmstorage.vmBackup}", $value: "spec.vmstorage.vmBackup: the sidecar asks for nothing"}
    - $each: {part: "${parts}"}
      $value:
        - {$if: "${part.options.hpa}", $value: "spec.${part.role}.hpa: the pods are counted by replicaCount"}
        - $if: ${part.options.rollingUpdateStrategyBehavior}
          $value: "spec.${part.role}.rollingUpdateStrategyBehavior: the pods are updated one at a time"
