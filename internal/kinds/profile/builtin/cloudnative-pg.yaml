- kind: Cluster
  group: postgresql.cnpg.io
  resource: clusters
  operator: CloudNativePG 1.30.0
  withoutPods: [Backup, ScheduledBackup, Database, Publication, Subscription, ImageCatalog, ClusterImageCatalog]
  podOwner: {kind: Cluster, group: postgresql.cnpg.io}
  handOver:
    label: cnpg.io/instanceRole
    leader: primary
    members: {cnpg.io/podRole: instance}
  let:
    instances:
      $if: ${metadata.?annotations[?'cnpg.io/hibernation'].orValue('') == 'on'}
      $value: 0
      $else: ${spec.instances ?? 1}
    own:
      cnpg.io/cluster: ${name}
      cnpg.io/podRole: instance
    repels: ${spec.affinity.enablePodAntiAffinity ?? true}
    required: ${spec.?affinity.?podAntiAffinityType.orValue('') == 'required'}
    term:
      topologyKey: ${spec.affinity.topologyKey ?? 'kubernetes.io/hostname'}
      labelSelector: {matchLabels: "${own}"}
    more: ${spec.affinity.additionalPodAntiAffinity}
    inProgress: ${spec.nodeMaintenanceWindow.inProgress ?? false}
    maintained: ${spec.?nodeMaintenanceWindow.?reusePVC.orValue(true) && inProgress}
    guarded: ${spec.enablePDB ?? true}
    tablespaces: {$each: {tablespace: "${spec.tablespaces}"}, $value: "${tablespace}"}
    disks:
      - {name: pgdata, storage: "${spec.storage}"}
      - {$if: "${spec.walStorage}", name: pg-wal, storage: "${spec.walStorage}"}
      - $each: {i: "${range(tablespaces == null ? 0 : size(tablespaces))}"}
        name: tablespace-${i}
        storage: ${spec.tablespaces[i].storage}
  makes:
    - kind: Cluster
      name: ${name}
      needs: {$if: "${instances > 1}", $value: 1}
      spec:
        replicas: ${instances}
        ordinals: {start: 1}
        # Only the first start is in order: a pod that is lost comes back whatever the others do.
        podManagementPolicy: Parallel
        template:
          metadata:
            labels:
              $merge:
                - app.kubernetes.io/name: postgresql
                  app.kubernetes.io/instance: ${name}
                  app.kubernetes.io/component: database
                  app.kubernetes.io/managed-by: cloudnative-pg
                - ${spec.inheritedMetadata.labels}
                - ${own}
          spec:
            containers: [{name: postgres, resources: "${spec.resources}"}]
            volumes: [{$if: "${spec.ephemeralVolumeSource}", name: scratch-data, ephemeral: "${spec.ephemeralVolumeSource}"}]
            nodeSelector: ${spec.affinity.nodeSelector}
            tolerations: ${spec.affinity.tolerations}
            topologySpreadConstraints: ${spec.topologySpreadConstraints}
            priorityClassName: ${spec.priorityClassName}
            schedulerName: ${spec.schedulerName}
            affinity:
              nodeAffinity: ${spec.affinity.nodeAffinity}
              podAffinity: ${spec.affinity.additionalPodAffinity}
              podAntiAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                  - {$if: "${repels && required}", $value: "${term}"}
                  - ${more.requiredDuringSchedulingIgnoredDuringExecution}
                preferredDuringSchedulingIgnoredDuringExecution:
                  - {$if: "${repels && !required}", weight: 100, podAffinityTerm: "${term}"}
                  - ${more.preferredDuringSchedulingIgnoredDuringExecution}
        volumeClaimTemplates:
          $each: {disk: "${disks}"}
          metadata: {name: "${disk.name}"}
          spec:
            $merge:
              - accessModes: [ReadWriteOnce]
              - ${disk.storage.pvcTemplate}
              - storageClassName: ${disk.storage.storageClass}
                resources: {requests: {storage: "${disk.storage.size}"}}
    # The budgets of the primary and of the replicas, as they act together once the primary can hand over.
    - $if: ${instances != 0 && !(maintained && instances == 1) && guarded}
      kind: PodDisruptionBudget
      name: ${name}-primary
      spec:
        minAvailable: "${maintained || instances < 3 ? 1 : instances - 1}"
        selector: {matchLabels: "${own}"}
  unmodelled:
    - {$if: "${spec.plugins}", $value: "spec.plugins: the sidecars that plugins add ask for nothing"}
    # Written with "in", so that a snapshot does not keep the patch, which may set the environment.
    - $if: ${'cnpg.io/podPatch' in metadata.?annotations.orValue({})}
      $value: "cnpg.io/podPatch: the pods are not patched"
  remedies:
    - $if: ${!required}
      set: ${spec.affinity.podAntiAffinityType}
      to: required
      summary: set podAntiAffinityType to required
      givesUp: an instance waits where no node is free of the others
    - $if: ${required}
      set: ${spec.affinity.podAntiAffinityType}
      to: preferred
      summary: set podAntiAffinityType to preferred
      givesUp: instances may share a node
    - $if: ${instances == 1}
      set: ${spec.instances}
      to: 2
      summary: raise instances to 2, so that the primary can hand over
      givesUp: room and storage for one more instance
    - $if: ${instances == 1}
      set: ${spec.enablePDB}
      to: false
      summary: set enablePDB to false
      givesUp: the database is down while its node is drained
