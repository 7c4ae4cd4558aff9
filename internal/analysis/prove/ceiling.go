package prove

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/spread"
)

// Ceiling is the most pods that one of a workload's own hard rules allows.
type Ceiling struct {
	Pods int
	// Field is the rule's path below the pod spec, and Rule says what it does.
	Field, Rule string
	// Apart is true for a rule that allows one pod on a node at most.
	Apart bool
	// PerRevision is true for a rule that does not count the old pods of a rollout.
	PerRevision bool
}

// Ceilings lists the rules that limit a workload's pods on these nodes, the tightest first. It counts, and
// plays nothing: it is for advice and adapt, which ask about replicas and clusters that no check has.
func Ceilings(view *cluster.View, w cluster.Workload, nodes []*corev1.Node) []Ceiling {
	eligible := cluster.Eligible(w.Spec, nodes)
	var ceilings []Ceiling
	for _, term := range view.TermsOver(w, w, cluster.Repels) {
		// A node without the key is in no domain, and so takes any number of pods.
		if domains, unlabelled := NodesByDomain(eligible, term.TopologyKey); unlabelled == 0 {
			keys := RequiredAntiAffinity(w.Spec)[term.Index].MatchLabelKeys
			ceilings = append(ceilings, Ceiling{
				Pods: len(domains), Field: term.Field(), Rule: "anti-affinity allows one pod for each " + term.TopologyKey,
				Apart: true, PerRevision: slices.Contains(keys, appsv1.DefaultDeploymentUniqueLabelKey),
			})
		}
	}
	if field, port := HostPort(w.Spec); port != 0 {
		ceilings = append(
			ceilings,
			Ceiling{
				Pods:  len(eligible),
				Field: field,
				Rule:  fmt.Sprintf("host port %d allows one pod on a node", port),
				Apart: true,
			},
		)
	}
	for i, volume := range w.Spec.Volumes {
		claim, _ := view.ClaimOf(w, volume)
		if claim != nil && slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) {
			ceilings = append(
				ceilings,
				Ceiling{
					Pods:  1,
					Field: fmt.Sprintf("volumes[%d]", i),
					Rule:  "the ReadWriteOncePod claim " + claim.Name + " allows one pod",
					Apart: true,
				},
			)
		}
	}
	apart := slices.ContainsFunc(ceilings, func(l Ceiling) bool { return l.Apart })
	for i, constraint := range w.Spec.TopologySpreadConstraints {
		if pods, limited := spreadCeiling(w, constraint, nodes, eligible, apart); limited {
			rule := "the spread over " + constraint.TopologyKey + " is hard"
			if pods == 0 {
				rule += ", so a node needs that label"
			}
			ceilings = append(ceilings, Ceiling{
				Pods:        pods,
				Field:       fmt.Sprintf("topologySpreadConstraints[%d]", i),
				Rule:        rule,
				PerRevision: slices.Contains(constraint.MatchLabelKeys, appsv1.DefaultDeploymentUniqueLabelKey),
			})
		}
	}
	slices.SortStableFunc(ceilings, func(a, b Ceiling) int { return a.Pods - b.Pods })
	return ceilings
}

func spreadCeiling(
	w cluster.Workload,
	constraint corev1.TopologySpreadConstraint,
	nodes, eligible []*corev1.Node,
	apart bool,
) (int, bool) {
	if constraint.WhenUnsatisfiable != corev1.DoNotSchedule {
		return 0, false
	}
	sizes, _ := NodesByDomain(eligible, constraint.TopologyKey)
	if len(sizes) == 0 || !w.Under(constraint.LabelSelector) {
		return 0, len(sizes) == 0
	}
	pods, limited := spread.Ceiling(constraint, spread.CountDomains(w.Spec, constraint, nodes))
	if !apart {
		return pods, limited
	}
	// With one pod to a node, the smallest domain fills up and then holds the others back.
	lowest := 0
	if !limited {
		lowest = slices.Min(slices.Collect(maps.Values(sizes)))
	}
	pods = 0
	for _, size := range sizes {
		pods += min(size, lowest+int(constraint.MaxSkew))
	}
	return pods, true
}

// NodesByDomain counts the nodes with each value of a label, and those without it.
func NodesByDomain(nodes []*corev1.Node, key string) (sizes map[string]int, unlabelled int) {
	sizes = map[string]int{}
	for _, node := range nodes {
		if value, ok := node.Labels[key]; ok {
			sizes[value]++
		} else {
			unlabelled++
		}
	}
	return sizes, unlabelled
}

// RequiredAntiAffinity returns a pod's required anti-affinity terms.
func RequiredAntiAffinity(pod *corev1.PodSpec) []corev1.PodAffinityTerm {
	if pod.Affinity == nil || pod.Affinity.PodAntiAffinity == nil {
		return nil
	}
	return pod.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// HostPort returns the first host port that a pod takes and its path below the pod spec, or 0.
func HostPort(pod *corev1.PodSpec) (field string, port int32) {
	for i, container := range pod.Containers {
		for j, p := range container.Ports {
			if pod.HostNetwork {
				p.HostPort = p.ContainerPort
			}
			if p.HostPort != 0 {
				return fmt.Sprintf("containers[%d].ports[%d]", i, j), p.HostPort
			}
		}
	}
	return "", 0
}
