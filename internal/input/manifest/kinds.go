package manifest

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/kinds"
)

// What is known of the kinds that are not in the table of package kinds.
var (
	// builtInGroups are Kubernetes' own, less .k8s.io, beside those with no dot.
	builtInGroups = strings.Fields(`admissionregistration apiextensions apiregistration certificates coordination
		discovery events flowcontrol.apiserver networking node rbac.authorization resource scheduling storage`)
	// Of inertKinds little but the name is of use.
	inertKinds = strings.Fields(`CustomResourceDefinition Role ClusterRole RoleBinding ClusterRoleBinding ServiceAccount
		Secret ConfigMap Event Endpoints EndpointSlice Lease Ingress IngressClass NetworkPolicy APIService
		MutatingWebhookConfiguration ValidatingWebhookConfiguration PodSecurityPolicy PodTemplate`)
	// inertFields are kept of them. The last two say whether a ConfigMap or a Secret may be updated.
	inertFields = []string{"metadata", "immutable", "type"}
	// clusterWide lists groups and kinds. It is a guess for custom resources, whose definitions may not be at hand.
	clusterWide = strings.Fields(`berth.dev karpenter.sh config.openshift.io apiextensions.k8s.io apiregistration.k8s.io
		admissionregistration.k8s.io ClusterRole ClusterRoleBinding IngressClass PodSecurityPolicy`)
	// podlessGroups speak of replicas, nodes or pods and make none, and nor do their subgroups.
	podlessGroups = strings.Fields(`berth.dev karpenter.sh config.openshift.io machine.openshift.io
		machineconfiguration.openshift.io cluster.x-k8s.io kyverno.io gatekeeper.sh cilium.io projectcalico.org
		autoscaling.k8s.io kustomize.config.k8s.io`)
	// podKinds gives, by a group and its subgroups, the kinds that make pods though they need have no such sign.
	podKinds = map[string]string{
		"k8s.elastic.co":        "Agent ApmServer Beat ElasticMapsServer EnterpriseSearch Kibana Logstash PackageRegistry",
		"monitoring.coreos.com": "PrometheusAgent ThanosRuler",
		"postgresql.cnpg.io":    "Pooler",
		"kafka.strimzi.io":      "KafkaBridge KafkaConnect KafkaMirrorMaker2",
		"ceph.rook.io": "CephFilesystem CephFilesystemMirror CephNFS CephNVMeOFGateway " +
			"CephObjectStore CephRBDMirror",
		"operator.victoriametrics.com": "VLAgent VLCluster VLSingle VLogs VMAgent VMAlert VMAlertmanager VMAnomaly VMAuth " +
			"VMSingle VTCluster VTSingle",
	}
	// podFields are signs that a custom resource makes pods.
	podFields = strings.Fields(`replicas replicaCount instances containers podTemplate podTemplateSpec podSpec affinity
		podAntiAffinity nodeAffinity tolerations nodeSelector nodePlacement topologySpreadConstraints
		volumeClaimTemplate volumeClaimTemplates priorityClassName storage image`)
)

func isBuiltIn(meta metav1.TypeMeta) bool {
	group := kinds.GroupOf(meta.APIVersion)
	return !strings.Contains(group, ".") || slices.Contains(builtInGroups, strings.TrimSuffix(group, ".k8s.io"))
}

func isInert(meta metav1.TypeMeta) bool {
	return slices.Contains(inertKinds, meta.Kind) && meta.APIVersion != "" && isBuiltIn(meta)
}

func isClusterWide(meta metav1.TypeMeta) bool {
	return slices.Contains(clusterWide, kinds.GroupOf(meta.APIVersion)) || slices.Contains(clusterWide, meta.Kind)
}

// makesPods guesses from its fields whether a custom resource makes pods.
func makesPods(meta metav1.TypeMeta, root *node) bool {
	group := kinds.GroupOf(meta.APIVersion)
	isWithin := func(g string) bool { return strings.HasSuffix("."+group, "."+g) }
	for g, names := range podKinds {
		if isWithin(g) && slices.Contains(strings.Fields(names), meta.Kind) {
			return true
		}
	}
	podless := slices.ContainsFunc(podlessGroups, isWithin)
	if podless || group == "keda.sh" && meta.Kind == "ScaledObject" || isBuiltIn(meta) && meta.Kind != "Template" {
		return false
	}
	// An OpenShift Template has objects where others have a spec.
	return speaksOfPods(root.get("spec")) || speaksOfPods(root.get("objects"))
}

func speaksOfPods(n *node) bool {
	return n != nil && (slices.ContainsFunc(n.items, speaksOfPods) || slices.ContainsFunc(n.members, func(m member) bool {
		sizes := m.key == "resources" && (m.value.get("requests") != nil || m.value.get("limits") != nil)
		return sizes || slices.Contains(podFields, m.key) && !m.value.isEmpty() || speaksOfPods(m.value)
	}))
}
