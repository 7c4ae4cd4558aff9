package autoscale

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelpers "k8s.io/component-helpers/resource"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/match"
)

// demand is what the pods of a cluster and of the manifests ask of new nodes.
type demand struct {
	asks, daemons []ask
}

type ask struct {
	terms        []match.Term
	tolerations  []corev1.Toleration
	requests     amounts
	topologyKeys []string
	// oneToANode is true for pods with a hard rule against sharing a node.
	oneToANode bool
	// replicas counts the pods of the manifests that ask this.
	replicas int
}

func demandOf(cluster, manifests []*manifest.Object) demand {
	var d demand
	asks, daemons := map[string]ask{}, map[string]ask{}
	for i, o := range slices.Concat(manifests, cluster) {
		pods := kinds.Of(o.Value)
		if pods == nil || repeatsItsOwner(o) {
			continue
		}
		a := askOf(pods.Spec)
		if i < len(manifests) {
			a.replicas = pods.Replicas
		}
		if !pods.Controller.PerNode() {
			a.replicas += asks[a.identity()].replicas
			asks[a.identity()] = a
		} else if _, updated := daemons[o.String()]; !updated {
			daemons[o.String()] = a
		}
	}
	for _, key := range slices.Sorted(maps.Keys(asks)) {
		d.asks = append(d.asks, asks[key])
	}
	d.daemons = slices.Collect(maps.Values(daemons))
	return d
}

// repeatsItsOwner reports whether an object's pods are described by its
// controller. Pending pods are not: admission may have enlarged them.
func repeatsItsOwner(o *manifest.Object) bool {
	owner := metav1.GetControllerOfNoCopy(o.Value.(metav1.Object))
	if owner == nil {
		return false
	}
	kind := kinds.Named(owner.Kind)
	if pod, ok := o.Value.(*corev1.Pod); ok && pod.Spec.NodeName == "" && !kind.Controller.PerNode() {
		return false
	}
	return kind.BuiltIn() && kind.HasTemplate() || owner.Kind == "Node"
}

func askOf(spec *corev1.PodSpec) ask {
	pod := &corev1.Pod{Spec: *spec}
	pod.Spec.NodeName = ""
	// A template that sets only a limit requests as much.
	a := ask{
		tolerations: spec.Tolerations,
		requests:    amountsOf(resourcehelpers.PodLimits(pod, resourcehelpers.PodResourcesOptions{})),
	}
	maps.Copy(a.requests, amountsOf(resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{})))
	a.requests[corev1.ResourcePods] = 1
	for _, t := range match.RequiredTerms(&pod.Spec) {
		a.terms = append(a.terms, withStableKeys(t))
	}
	match.EachTopologyKey(spec, func(key string, _ bool) { a.topologyKeys = append(a.topologyKeys, key) })
	if affinity := spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		a.oneToANode = slices.ContainsFunc(
			affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
			func(t corev1.PodAffinityTerm) bool { return t.TopologyKey == corev1.LabelHostname },
		)
	}
	return a
}

func (a ask) identity() string {
	var tolerated []string
	for _, t := range a.tolerations {
		tolerated = append(tolerated, t.Key, string(t.Operator), t.Value, string(t.Effect))
	}
	return fmt.Sprint(a.terms, tolerated, a.requests, a.topologyKeys, a.oneToANode)
}
