- kind: CephCluster
  group: ceph.rook.io
  resource: cephclusters
  operator: Rook 1.20.6
  withoutPods: [CephBlockPool, CephBlockPoolRadosNamespace, CephFilesystemSubVolumeGroup, CephClient, CephObjectStoreUser]
  let:
    asked: ${spec.mon.count ?? 3}
    count: "${asked == 0 ? 3 : asked}"
    all: ${spec.placement.all}
    mon: ${spec.placement.mon}
    more: ${mon.podAntiAffinity ?? all.podAntiAffinity}
    shares: ${spec.mon.allowMultiplePerNode ?? false}
    onHost: ${spec.?network.?provider.orValue('') == 'host' || spec.?network.?hostNetwork.orValue(false)}
    term: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: rook-ceph-mon}}}
    letters: [a, b, c, d, e, f, g, h, i]
    external: ${spec.external.enable ?? false}
  makes:
    - $each: {i: "${range(external ? 0 : count)}"}
      $value:
        - kind: Deployment
          name: rook-ceph-mon-${letters[i]}
          needs: {$if: "${count > 1}", $value: majority}
          group: {$if: "${count > 1}", $value: rook-ceph-mon}
          spec:
            strategy: {type: Recreate}
            template:
              metadata: {labels: {app: rook-ceph-mon}}
              spec:
                containers:
                  - {name: mon, resources: "${spec.resources.mon}"}
                  - {$if: "${spec.logCollector.enabled}", name: log-collector, resources: "${spec.resources.logcollector}"}
                priorityClassName: ${spec.priorityClassNames.mon ?? spec.priorityClassNames.all}
                tolerations: ["${all.tolerations}", "${mon.tolerations}"]
                topologySpreadConstraints: ${mon.topologySpreadConstraints ?? all.topologySpreadConstraints}
                affinity:
                  nodeAffinity: ${mon.nodeAffinity ?? all.nodeAffinity}
                  podAffinity: ${mon.podAffinity ?? all.podAffinity}
                  podAntiAffinity:
                    requiredDuringSchedulingIgnoredDuringExecution:
                      - ${more.requiredDuringSchedulingIgnoredDuringExecution}
                      - {$unless: "${shares}", $value: "${term}", $else: {$if: "${onHost}", $value: "${term}"}}
                    preferredDuringSchedulingIgnoredDuringExecution:
                      - ${more.preferredDuringSchedulingIgnoredDuringExecution}
                      - {$if: "${!onHost && shares}", weight: 50, podAffinityTerm: "${term}"}
                # Without a claim a monitor is pinned, but one that is away for ten minutes is made anew elsewhere.
                volumes:
                  - $if: ${spec.mon.volumeClaimTemplate}
                    name: ceph-daemon-data
                    persistentVolumeClaim: {claimName: "rook-ceph-mon-${letters[i]}"}
        - $if: ${spec.mon.volumeClaimTemplate}
          kind: PersistentVolumeClaim
          name: rook-ceph-mon-${letters[i]}
          spec:
            $merge:
              - accessModes: [ReadWriteOnce]
                resources: {requests: {storage: 10Gi}}
              - ${spec.mon.volumeClaimTemplate.spec}
    - $if: ${!external && count >= 3 && spec.?disruptionManagement.?managePodBudgets.orValue(false)}
      kind: PodDisruptionBudget
      name: rook-ceph-mon-pdb
      spec:
        maxUnavailable: "${count >= 5 ? 2 : 1}"
        selector: {matchLabels: {app: rook-ceph-mon}}
  unmodelled:
    - {$unless: "${external}", $value: "Ceph's managers, OSDs and other daemons: only the monitors are checked"}
    - {$if: "${spec.mon.zones}", $value: "spec.mon.zones: the monitors may go to any zone"}
    - {$if: "${spec.mon.stretchCluster}", $value: "spec.mon.stretchCluster: the monitors may go to any zone"}
