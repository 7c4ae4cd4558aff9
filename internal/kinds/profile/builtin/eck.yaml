- kind: Elasticsearch
  group: elasticsearch.k8s.elastic.co
  resource: elasticsearches
  operator: ECK 3.5.0
  let:
    own:
      elasticsearch.k8s.elastic.co/cluster-name: ${name}
    sets:
      $each: {set: "${spec.nodeSets}"}
      $let:
        # Before node.roles, each role had a switch.
        switched:
          - {$if: "${set.?config[?'node.master'] ?? set.config.node.master ?? true}", $value: master}
          - {$if: "${set.?config[?'node.ingest'] ?? set.config.node.ingest ?? true}", $value: ingest}
          - $if: ${set.?config[?'node.data'] ?? set.config.node.data ?? true}
            $value: [data, data_content, data_hot, data_warm, data_cold, data_frozen]
      count: ${set.count ?? 0}
      roles: ${set.?config[?'node.roles'] ?? set.config.node.roles ?? switched ?? []}
    total: ${sum(sets.map(s, s.count))}
    masters: ${sum(sets.filter(s, 'master' in s.roles).map(s, s.count))}
    ingesting: ${sum(sets.filter(s, 'ingest' in s.roles).map(s, s.count))}
    holding: ${sum(sets.filter(s, s.roles.exists(r, r.startsWith('data') && r != 'data_frozen')).map(s, s.count))}
    zoned: ${spec.nodeSets.filter(s, has(s.zoneAwareness))}
    anyZoned: ${zoned[?0]}
    template: ${spec.podDisruptionBudget}
    # An empty podDisruptionBudget drops the budget.
    budgeted: ${template == null || size(template) > 0}
  makes:
    - $each: {i: "${range(size(sets))}"}
      $let:
        set: ${spec.nodeSets[i]}
        pod: ${set.podTemplate.spec}
        votes: ${'master' in sets[i].roles && masters > 1}
        containers: ${pod.containers ?? []}
        given: ${containers.filter(c, c.name == 'elasticsearch')[?0].?resources}
        size2Gi:
          $unless: ${given.requests ?? given.limits}
          requests: {memory: 2Gi}
          limits: {memory: 2Gi}
        spreads: ${pod.topologySpreadConstraints ?? []}
        volumes: ${pod.volumes ?? []}
        claims: ${set.volumeClaimTemplates ?? []}
        zoneKey: ${set.zoneAwareness.topologyKey ?? anyZoned.zoneAwareness.topologyKey ?? 'topology.kubernetes.io/zone'}
        selector:
          $merge: ["${own}", {elasticsearch.k8s.elastic.co/statefulset-name: "${name}-es-${set.name}"}]
      kind: StatefulSet
      name: ${name}-es-${set.name}
      needs: {$if: "${votes}", $value: majority}
      group: {$if: "${votes}", $value: "${name}-es-masters"}
      spec:
        replicas: ${set.count ?? 0}
        podManagementPolicy: Parallel
        # The set says OnDelete, and the operator deletes the pods.
        updateStrategy: {type: RollingUpdate}
        template:
          metadata:
            labels:
              $merge:
                - ${set.podTemplate.metadata.labels}
                - ${selector}
                - common.k8s.elastic.co/type: elasticsearch
                  elasticsearch.k8s.elastic.co/node-master: ${string('master' in sets[i].roles)}
                  elasticsearch.k8s.elastic.co/node-data: ${string('data' in sets[i].roles)}
                  elasticsearch.k8s.elastic.co/node-ingest: ${string('ingest' in sets[i].roles)}
                  elasticsearch.k8s.elastic.co/node-data_content: ${string('data_content' in sets[i].roles)}
                  elasticsearch.k8s.elastic.co/node-data_hot: ${string('data_hot' in sets[i].roles)}
                  elasticsearch.k8s.elastic.co/node-data_warm: ${string('data_warm' in sets[i].roles)}
                  elasticsearch.k8s.elastic.co/node-data_cold: ${string('data_cold' in sets[i].roles)}
                  elasticsearch.k8s.elastic.co/node-data_frozen: ${string('data_frozen' in sets[i].roles)}
          spec:
            $merge:
              - initContainers:
                  - name: elastic-internal-init-filesystem
                    resources:
                      requests: {cpu: 100m, memory: 50Mi}
                      limits: {cpu: 100m, memory: 50Mi}
                  - $if: ${spec.secureSettings}
                    name: elastic-internal-init-keystore
                    resources:
                      requests: {cpu: 500m, memory: 196Mi}
                      limits: {cpu: 500m, memory: 196Mi}
                containers: [{name: elasticsearch}]
                affinity:
                  $unless: ${pod.affinity}
                  podAntiAffinity:
                    preferredDuringSchedulingIgnoredDuringExecution:
                      - weight: 100
                        podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: "${own}"}}
                topologySpreadConstraints:
                  - $if: ${!spreads.exists(s, s.topologyKey == zoneKey && size(s.?labelSelector.orValue({})) > 0) && has(set.zoneAwareness)}
                    topologyKey: ${zoneKey}
                    maxSkew: 1
                    whenUnsatisfiable: DoNotSchedule
                    labelSelector: {matchLabels: "${selector}"}
              - ${pod}
              - containers: [{name: elasticsearch, resources: "${set.resources ?? size2Gi}"}]
              # An init container that asks for nothing asks for what Elasticsearch does.
              - initContainers:
                  $each: {init: "${pod.initContainers}"}
                  $unless: ${init.resources.requests ?? init.resources.limits ?? init.name.startsWith('elastic-internal-init-')}
                  name: ${init.name}
                  resources:
                    $merge: ["${given}", "${set.resources ?? size2Gi}"]
              - affinity:
                  nodeAffinity:
                    $if: ${anyZoned.zoneAwareness}
                    requiredDuringSchedulingIgnoredDuringExecution:
                      nodeSelectorTerms:
                        $each:
                          term: ${pod.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms ?? [{}]}
                        matchFields: ${term.matchFields}
                        matchExpressions:
                          - ${term.matchExpressions}
                          - $if: ${set.zoneAwareness.zones}
                            key: ${zoneKey}
                            operator: In
                            values: ${set.zoneAwareness.zones}
                            $else: {key: "${zoneKey}", operator: Exists}
        volumeClaimTemplates:
          - ${set.volumeClaimTemplates}
          - $if: ${size(claims) == 0 && !volumes.exists(v, v.name == 'elasticsearch-data')}
            metadata: {name: elasticsearch-data}
            spec:
              accessModes: [ReadWriteOnce]
              resources: {requests: {storage: 1Gi}}
    - $if: ${budgeted}
      kind: PodDisruptionBudget
      name: ${name}-es-default
      spec:
        $if: ${template.spec.selector ?? template.spec.minAvailable ?? template.spec.maxUnavailable}
        $value: ${template.spec}
        $else:
          minAvailable: "${total == 0 || total > 1 && (masters == 1 || ingesting == 1 || holding == 1) ? total : total - 1}"
          selector: {matchLabels: "${own}"}
  unmodelled:
    - {$if: "${spec.monitoring.metrics ?? spec.monitoring.logs}", $value: "spec.monitoring: its sidecars ask for nothing"}
    - $if: ${spec.?updateStrategy.?changeBudget.?maxUnavailable.orValue(1) != 1}
      $value: "spec.updateStrategy.changeBudget.maxUnavailable: the pods are updated one at a time"
