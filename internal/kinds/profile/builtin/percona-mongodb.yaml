- kind: PerconaServerMongoDB
  group: psmdb.percona.com
  resource: perconaservermongodbs
  operator: Percona Operator for MongoDB 1.22.0
  withoutPods: [PerconaServerMongoDBBackup, PerconaServerMongoDBRestore]
  let:
    sharded: ${spec.sharding.enabled ?? false}
    replsets:
      - $each: {i: "${range(size(spec.replsets))}"}
        $let: {set: "${spec.replsets[i]}"}
        name: ${set.name ?? 'rs' + string(i)}
        component: mongod
        set: ${set}
      - {$if: "${sharded}", name: cfg, component: cfg, set: "${spec.sharding.configsvrReplSet}"}
    parts:
      - $each: {rs: "${replsets}"}
        $let:
          arbiter: ${rs.name != 'cfg' && rs.set.?arbiter.?enabled.orValue(false)}
          group: {$if: "${arbiter || rs.set.size > 1}", $value: "${name}-${rs.name}"}
        $value:
          - name: ${name}-${rs.name}
            component: ${rs.component}
            replset: ${rs.name}
            group: ${group}
            options: ${rs.set}
            stores: true
          - $if: ${arbiter}
            name: ${name}-${rs.name}-arbiter
            component: arbiter
            replset: ${rs.name}
            group: ${group}
            options: ${rs.set.arbiter}
      - {$if: "${sharded}", name: "${name}-mongos", component: mongos, options: "${spec.sharding.mongos}"}
    keys: [kubernetes.io/hostname, topology.kubernetes.io/zone, topology.kubernetes.io/region]
  makes:
    - $each: {part: "${parts}"}
      $let:
        options: ${part.options}
        own:
          app.kubernetes.io/name: percona-server-mongodb
          app.kubernetes.io/part-of: percona-server-mongodb
          app.kubernetes.io/managed-by: percona-server-mongodb-operator
          app.kubernetes.io/instance: ${name}
          app.kubernetes.io/component: ${part.component}
          app.kubernetes.io/replset: ${part.replset}
        labels:
          $merge: ["${options.labels}", "${own}"]
        key: ${options.affinity.antiAffinityTopologyKey ?? 'kubernetes.io/hostname'}
        apart:
          $if: ${key != 'none'}
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - topologyKey: {$if: "${key in keys}", $value: "${key}", $else: kubernetes.io/hostname}
                labelSelector: {matchLabels: "${labels}"}
        claim: ${options.volumeSpec.persistentVolumeClaim}
        oneAtATime: {maxUnavailable: 1}
      $value:
        - kind: StatefulSet
          name: ${part.name}
          needs: {$if: "${part.group}", $value: majority}
          group: ${part.group}
          spec:
            replicas: {$if: "${spec.pause}", $value: 0, $else: "${options.size ?? 0}"}
            # With SmartUpdate, the default, the set says OnDelete and the operator deletes the pods.
            updateStrategy:
              type: "${spec.?updateStrategy.orValue('') == 'OnDelete' ? 'OnDelete' : 'RollingUpdate'}"
            template:
              metadata: {labels: "${labels}"}
              spec:
                containers:
                  - name: "${part.component == 'cfg' ? 'mongod' : part.component == 'arbiter' ? 'mongod-arbiter' : part.component}"
                    resources: ${options.resources}
                  - ${options.sidecars}
                  - $if: ${has(part.stores) && spec.?backup.?enabled.orValue(false)}
                    name: backup-agent
                    resources: ${spec.backup.resources}
                  - $if: ${part.component != 'arbiter' && spec.?pmm.?enabled.orValue(false)}
                    name: pmm-client
                    resources: ${spec.pmm.resources}
                  - $each: {collector: [logs, logrotate]}
                    $if: ${has(part.stores) && spec.?logcollector.?enabled.orValue(false)}
                    name: ${collector}
                    resources: ${spec.logcollector.resources}
                affinity: {$if: "${options.affinity.advanced}", $value: "${options.affinity.advanced}", $else: "${apart}"}
                volumes: ${options.sidecarVolumes}
                nodeSelector: ${options.nodeSelector}
                tolerations: ${options.tolerations}
                priorityClassName: ${options.priorityClassName}
                runtimeClassName: ${options.runtimeClassName}
                schedulerName: ${spec.schedulerName}
                topologySpreadConstraints:
                  $each: {spread: "${options.topologySpreadConstraints}"}
                  $merge:
                    - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule}
                    - {$unless: "${spread.labelSelector ?? spread.matchLabelKeys}", labelSelector: {matchLabels: "${labels}"}}
                    - ${spread}
            volumeClaimTemplates:
              - $if: ${has(part.stores) && claim != null}
                metadata: {name: mongod-data}
                spec:
                  $merge: [{accessModes: [ReadWriteOnce]}, "${claim}", {labels: null, annotations: null}]
              - ${options.sidecarPVCs}
        - kind: PodDisruptionBudget
          name: ${name}-${part.component}-${part.replset ?? ''}
          spec:
            $merge: ["${options.podDisruptionBudget ?? oneAtATime}", {selector: {matchLabels: "${own}"}}]
  unmodelled:
    - $each: {set: "${spec.replsets}"}
      $if: ${set.?nonvoting.?enabled.orValue(false) || set.?hidden.?enabled.orValue(false) || has(set.externalNodes)}
      $value: the non-voting, hidden and external members of a replica set
  remedies:
    - $each: {part: "${parts}"}
      $if: ${!part.options.?affinity.?advanced.hasValue() && part.options.?affinity.?antiAffinityTopologyKey.orValue('') == 'none'}
      set: ${part.options.affinity.antiAffinityTopologyKey}
      to: kubernetes.io/hostname
      summary: keep the pods of ${part.name} on different nodes
      givesUp: a pod waits where no node is free of the others
