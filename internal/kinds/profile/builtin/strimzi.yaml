- kind: Kafka
  group: kafka.strimzi.io
  resource: kafkas
  operator: Strimzi 1.2.0
  withoutPods: [KafkaTopic, KafkaUser, KafkaConnector, KafkaRebalance]
  joins:
    - {as: pools, kind: KafkaNodePool, resource: kafkanodepools, label: strimzi.io/cluster}
  podOwner: {kind: StrimziPodSet, group: core.strimzi.io}
  let:
    own:
      strimzi.io/cluster: ${name}
      strimzi.io/kind: Kafka
      strimzi.io/name: ${name}-kafka
    # A resource's labels go to its pods, but for these.
    uninherited:
      app.kubernetes.io/version: null
      app.kubernetes.io/component: null
      kustomize.toolkit.fluxcd.io/name: null
      kustomize.toolkit.fluxcd.io/namespace: null
    common:
      app.kubernetes.io/instance: ${name}
      app.kubernetes.io/part-of: strimzi-${name}
      app.kubernetes.io/managed-by: strimzi-cluster-operator
    controllers: ${sum(pools.filter(p, 'controller' in p.spec.roles).map(p, p.spec.replicas))}
    total: ${sum(pools.map(p, p.spec.replicas))}
    spare: ${spec.kafka.template.podDisruptionBudget.maxUnavailable ?? 1}
    rack: ${spec.kafka.rack.topologyKey}
    operator: ${spec.entityOperator}
    helpers:
      - $if: ${operator.topicOperator ?? operator.userOperator}
        role: entity-operator
        template: ${operator.template}
        containers:
          - {$if: "${operator.topicOperator}", name: topic-operator, resources: "${operator.topicOperator.resources}"}
          - {$if: "${operator.userOperator}", name: user-operator, resources: "${operator.userOperator.resources}"}
        strategy: Recreate
      - $if: ${spec.cruiseControl}
        role: cruise-control
        template: ${spec.cruiseControl.template}
        containers: [{name: cruise-control, resources: "${spec.cruiseControl.resources}"}]
      - $if: ${spec.kafkaExporter}
        role: kafka-exporter
        template: ${spec.kafkaExporter.template}
        containers: [{name: "${name}-kafka-exporter", resources: "${spec.kafkaExporter.resources}"}]
  makes:
    - $each: {pool: "${pools}"}
      $let:
        pod: ${pool.spec.template.pod ?? spec.kafka.template.pod}
        broker: ${'broker' in pool.spec.roles}
        controller: ${'controller' in pool.spec.roles}
        votes: ${controller && controllers > 1}
        rules: &rules
          affinity: ${pod.affinity}
          tolerations: ${pod.tolerations}
          topologySpreadConstraints: ${pod.topologySpreadConstraints}
          priorityClassName: ${pod.priorityClassName}
          schedulerName: ${pod.schedulerName}
          volumes: ${pod.volumes}
      kind: StrimziPodSet
      name: ${name}-${pool.metadata.name}
      needs: {$if: "${votes}", $value: majority}
      group: {$if: "${votes}", $value: "${name}-controllers"}
      spec:
        replicas: ${pool.spec.replicas}
        ordinals:
          start: ${sum(pools.filter(p, p.metadata.name < pool.metadata.name).map(p, p.spec.replicas))}
        podManagementPolicy: Parallel
        template:
          metadata:
            labels:
              $merge:
                - ${pool.metadata.labels}
                - ${uninherited}
                - ${common}
                - ${own}
                - strimzi.io/pool-name: ${pool.metadata.name}
                  strimzi.io/component-type: kafka
                  strimzi.io/controller: strimzipodset
                  strimzi.io/controller-name: ${name}-${pool.metadata.name}
                  strimzi.io/broker-role: ${string(broker)}
                  strimzi.io/controller-role: ${string(controller)}
                  app.kubernetes.io/name: kafka
                - ${pod.metadata.labels}
          spec:
            $merge:
              - containers: [{name: kafka, resources: "${pool.spec.resources}"}]
              - ${rules}
              - affinity:
                  nodeAffinity:
                    $if: ${broker && rack != null}
                    requiredDuringSchedulingIgnoredDuringExecution:
                      nodeSelectorTerms:
                        $each:
                          term: ${pod.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms ?? [{}]}
                        matchFields: ${term.matchFields}
                        matchExpressions: ["${term.matchExpressions}", {key: "${rack}", operator: Exists}]
        volumeClaimTemplates:
          $each: {disk: ["${pool.spec.storage}", "${pool.spec.storage.volumes}"]}
          $if: ${disk.?type.orValue('') == 'persistent-claim'}
          metadata:
            name: "${has(disk.id) && pool.spec.storage.type == 'jbod' ? 'data-' + string(disk.id) : 'data'}"
          spec:
            accessModes: [ReadWriteOnce]
            storageClassName: ${disk.class}
            selector: {matchLabels: "${disk.selector}"}
            resources: {requests: {storage: "${disk.size}"}}
    - $if: ${size(pools) > 0}
      kind: PodDisruptionBudget
      name: ${name}-kafka
      spec:
        minAvailable: "${total > spare ? total - spare : 0}"
        selector: {matchLabels: "${own}"}
    - $each: {helper: "${helpers}"}
      $let:
        pod: ${helper.template.pod}
        rules: *rules
      $if: ${size(pools) > 0}
      kind: Deployment
      name: ${name}-${helper.role}
      spec:
        strategy: {type: "${helper.strategy ?? helper.template.deployment.deploymentStrategy}"}
        template:
          metadata:
            labels:
              $merge:
                - ${metadata.labels}
                - ${uninherited}
                - ${common}
                - ${own}
                - strimzi.io/name: ${name}-${helper.role}
                  strimzi.io/component-type: ${helper.role}
                  app.kubernetes.io/name: ${helper.role}
                - ${pod.metadata.labels}
          spec:
            $merge: [{containers: "${helper.containers}"}, "${rules}"]
    # By default a helper's budget lets its one pod go.
    - $each: {helper: "${helpers}"}
      $if: ${size(pools) > 0 && helper.?template.?podDisruptionBudget.?maxUnavailable.hasValue()}
      kind: PodDisruptionBudget
      name: ${name}-${helper.role}
      spec:
        maxUnavailable: ${helper.template.podDisruptionBudget.maxUnavailable}
        selector:
          matchLabels:
            $merge: ["${own}", {strimzi.io/name: "${name}-${helper.role}"}]
  unmodelled:
    - $if: ${([spec.kafka] + pools.map(p, p.spec)).exists(s, s.?template.?pod.?templatedVolumes.hasValue())}
      $value: "templatedVolumes: the pods are without them"
    - $if: ${size(pools) == 0}
      $value: no KafkaNodePool of the input has the label strimzi.io/cluster=${name}
    - {$if: "${spec.zookeeper}", $value: "spec.zookeeper: the pods of ZooKeeper, which only older versions run"}
    - $if: ${has(spec.kafka.resources) && pools.exists(p, !has(p.spec.resources))}
      $value: "spec.kafka.resources: only older versions give it to a pool that has no resources"
  remedies:
    - $if: ${spare == 0}
      set: ${spec.kafka.template.podDisruptionBudget.maxUnavailable}
      to: 1
      summary: raise the budget's maxUnavailable to 1
      givesUp: a drain evicts a broker without Drain Cleaner
