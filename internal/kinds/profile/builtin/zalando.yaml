- kind: postgresql
  group: acid.zalan.do
  resource: postgresqls
  operator: Zalando postgres-operator 2.0.1
  withoutPods: [OperatorConfiguration, PostgresTeam]
  handOver: {label: spilo-role, leader: master, deletesLoneLeader: true}
  let:
    instances: ${spec.numberOfInstances ?? 1}
    own:
      application: spilo
      cluster-name: ${name}
  makes:
    - kind: StatefulSet
      name: ${name}
      needs: {$if: "${instances > 1}", $value: 1}
      spec:
        replicas: ${instances}
        # The set says OnDelete, and the operator deletes the pods.
        updateStrategy: {type: RollingUpdate}
        template:
          metadata:
            labels:
              $merge: ["${own}", {team: "${spec.teamId}"}]
          spec:
            containers:
              $each: {container: [{name: postgres, resources: "${spec.resources}"}, "${spec.sidecars}"]}
              $let:
                given: ${container.resources}
                cpu: ${given.requests.cpu ?? '100m'}
                memory: ${given.requests.memory ?? '100Mi'}
                mostCPU: ${given.limits.cpu ?? '1'}
                mostMemory: ${given.limits.memory ?? '500Mi'}
              name: ${container.name}
              resources:
                $merge:
                  - ${given}
                  - requests: {cpu: "${cpu}", memory: "${memory}"}
                    # The operator raises a limit that is below its request.
                    limits:
                      cpu: {$if: "${quantity(mostCPU) < quantity(cpu)}", $value: "${cpu}", $else: "${mostCPU}"}
                      memory: {$if: "${quantity(mostMemory) < quantity(memory)}", $value: "${memory}", $else: "${mostMemory}"}
            volumes:
              $each: {volume: "${spec.additionalVolumes}"}
              # Nothing validates a source, and the operator reads its keys in any case. So only what matters is taken.
              $let:
                claim: ${volume.volumeSource.persistentVolumeClaim ?? volume.volumeSource.PersistentVolumeClaim}
                source: ${volume.volumeSource}
              $if: ${claim.claimName ?? source.ephemeral ?? source.emptyDir ?? source.hostPath}
              name: ${volume.name}
              persistentVolumeClaim: {claimName: "${claim.claimName}", readOnly: "${claim.readOnly}"}
              ephemeral: ${source.ephemeral}
              emptyDir: ${source.emptyDir}
              hostPath: ${source.hostPath}
            initContainers: ${spec.initContainers}
            affinity: {nodeAffinity: "${spec.nodeAffinity}"}
            tolerations: ${spec.tolerations}
            priorityClassName: ${spec.podPriorityClassName}
            schedulerName: ${spec.schedulerName}
            topologySpreadConstraints: ${spec.topologySpreadConstraints}
        volumeClaimTemplates:
          - metadata: {name: pgdata}
            spec:
              accessModes: [ReadWriteOnce]
              storageClassName: ${spec.volume.storageClass}
              selector: ${spec.volume.selector}
              resources: {requests: {storage: "${spec.volume.size}"}}
    # The master's budget, as it acts once the master can hand over. A lone master is deleted.
    - $if: ${instances > 1}
      kind: PodDisruptionBudget
      name: postgres-${name}-pdb
      spec:
        minAvailable: 1
        selector: {matchLabels: "${own}"}
  unmodelled:
    - $if: ${spec.?enableConnectionPooler.orValue(has(spec.connectionPooler)) || spec.?enableReplicaConnectionPooler.orValue(false)}
      $value: the pods of the connection pooler
    - {$if: "${spec.enableLogicalBackup}", $value: the pods of the logical backup}
    - $if: >-
        ${spec.?additionalVolumes.orValue([]).exists(v, v.?volumeSource.orValue({}).exists(key,
        !key.matches('^([pP]ersistentVolumeClaim|ephemeral|emptyDir|hostPath|(?i:configMap|secret|projected|nfs))$')))}
      $value: "spec.additionalVolumes: the pods are without those of a rare source"
