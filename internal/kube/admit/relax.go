package admit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kube/schedule"
)

// holds asks about a field of the pod's spec.
func (a *admission) holds(field string, says func() string) bool {
	return a.facts.Holds(fact.Fact{Object: a.template.Object, Field: a.template.Path + field, Says: says})
}

// relaxRules takes out of the spec every placement rule whose fact does not hold.
func (a *admission) relaxRules() {
	a.relaxNodeName()
	a.relaxNodeSelector()
	a.relaxNodeAffinity()
	a.relaxPodAffinity()
	a.relaxSpread()
	a.relaxTolerations()
	a.relaxDisks()
	a.relaxDeviceClaims()
}

func (a *admission) relaxNodeName() {
	name := a.spec.NodeName
	if name != "" && !a.holds("nodeName", func() string {
		if a.view.NodeNamed(name) == cluster.NoNode {
			return "there is no node " + name
		}
		return "names its node, so the scheduler never sees the pod or its claims"
	}) {
		a.spec.NodeName = ""
	}
}

// allows words what a rule on one label leaves.
func (a *admission) allows(key string, nodes cluster.NodeSet) string {
	nodes.Keep(a.view.Registered())
	switch domain := fact.Domain(key); {
	case nodes.Empty():
		return "matches no node"
	case domain == "zone" || domain == "region":
		return "allows " + fact.Count(a.view.Topology(key).DomainsIn(nodes), domain)
	}
	return fmt.Sprintf("allows %d of %s", nodes.Len(), fact.Count(a.view.Registered().Len(), "node"))
}

func (a *admission) relaxNodeSelector() {
	for _, key := range slices.Sorted(maps.Keys(a.spec.NodeSelector)) {
		value := a.spec.NodeSelector[key]
		if !a.holds(
			fact.Entry("nodeSelector", key),
			func() string { return a.allows(key, a.view.NodesWithLabel(key, value, a.assumed)) },
		) {
			delete(a.spec.NodeSelector, key)
		}
	}
}

func (a *admission) relaxNodeAffinity() {
	required := cluster.RequiredNodeAffinity(a.spec)
	if required == nil {
		return
	}
	const field = "affinity.nodeAffinity." + cluster.RequiredDuringScheduling
	if terms := required.NodeSelectorTerms; len(terms) != 1 || len(terms[0].MatchExpressions) == 0 ||
		len(terms[0].MatchFields) > 0 {
		if !a.holds(field, func() string { return a.allows("", a.view.NodesInAnyTerm(terms, a.assumed)) }) {
			a.spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
		}
		return
	}
	var kept []corev1.NodeSelectorRequirement
	for i, requirement := range required.NodeSelectorTerms[0].MatchExpressions {
		path := fmt.Sprintf("%s.nodeSelectorTerms[0].matchExpressions[%d]", field, i)
		if len(requirement.Values) > 0 {
			path += ".values"
		}
		alone := &corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{requirement}}
		if a.holds(path, func() string { return a.allows(requirement.Key, a.view.NodesInTerm(alone, a.assumed)) }) {
			kept = append(kept, requirement)
		}
	}
	if required.NodeSelectorTerms[0].MatchExpressions = kept; len(kept) == 0 {
		a.spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
	}
}

func (a *admission) relaxPodAffinity() {
	if a.spec.Affinity == nil {
		return
	}
	var attracting, repelling []corev1.PodAffinityTerm
	for _, term := range a.view.Terms(a.template.Namespace, a.labels, a.spec.Affinity) {
		switch {
		case term.Pull == cluster.Prefers || !a.holds(term.Field(), func() string { return a.describeTerm(&term) }):
		case term.Pull == cluster.Attracts:
			attracting = append(
				attracting,
				a.spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution[term.Index],
			)
		default:
			repelling = append(
				repelling,
				a.spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[term.Index],
			)
		}
	}
	if affinity := a.spec.Affinity.PodAffinity; affinity != nil {
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = attracting
	}
	if affinity := a.spec.Affinity.PodAntiAffinity; affinity != nil {
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = repelling
	}
}

func (a *admission) describeTerm(term *cluster.Term) string {
	domain, own := fact.Domain(term.TopologyKey), a.view.Selects(term, a.template.Namespace, a.labels)
	switch domains := a.usableDomains(term.TopologyKey); {
	case term.Pull == cluster.Repels && own:
		return fmt.Sprintf("one pod to a %s, and it may use %s", domain, fact.Count(domains, domain))
	case term.Pull == cluster.Repels:
		return fmt.Sprintf("refuses a %s that has a pod of %s", domain, term.Selector)
	case domains == 0:
		return "no node that it may use has the label " + term.TopologyKey
	case own:
		return "all its pods must share a " + domain
	}
	return fmt.Sprintf("needs a %s that has a pod of %s", domain, term.Selector)
}

func (a *admission) usableDomains(key string) int {
	return a.view.Topology(key).DomainsIn(a.eligible().Keep(a.view.Registered()))
}

func (a *admission) relaxSpread() {
	var kept []corev1.TopologySpreadConstraint
	for i, constraint := range a.spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable != corev1.DoNotSchedule {
			kept = append(kept, constraint)
			continue
		}
		path, written := fmt.Sprintf("topologySpreadConstraints[%d]", i), constraint
		domain, skew := fact.Domain(written.TopologyKey), fact.Count(int(written.MaxSkew), "pod")
		field, says := ".maxSkew", fmt.Sprintf("a %s may hold only %s more than the emptiest", domain, skew)
		if a.usableDomains(written.TopologyKey) == 0 {
			field, says = ".topologyKey", "no node that it may use has this label"
		}
		inForce := a.holds(path+field, fact.Saying(says))
		// minDomains brings its constraint along, so that one line can be the cause.
		if ptr.Deref(constraint.MinDomains, 1) > 1 && a.holds(path+".minDomains", func() string {
			return fmt.Sprintf("asks for %s, so with fewer each may hold only maxSkew = %s",
				fact.Count(int(*written.MinDomains), domain), skew)
		}) {
			inForce = true
		} else {
			constraint.MinDomains = nil
		}
		if ptr.Deref(constraint.NodeTaintsPolicy, "") != corev1.NodeInclusionPolicyHonor &&
			!a.holds(path+".nodeTaintsPolicy", func() string {
				return "nodeTaintsPolicy is not Honor, so a tainted, cordoned or dead " + domain + " still counts as an empty one"
			}) {
			constraint.NodeTaintsPolicy = ptr.To(corev1.NodeInclusionPolicyHonor)
		}
		if ptr.Deref(constraint.NodeAffinityPolicy, "") == corev1.NodeInclusionPolicyIgnore &&
			!a.holds(path+".nodeAffinityPolicy", func() string {
				return fmt.Sprintf("a %s that the pod does not select still counts as an empty one", domain)
			}) {
			constraint.NodeAffinityPolicy = nil
		}
		if inForce {
			kept = append(kept, constraint)
		}
	}
	a.spec.TopologySpreadConstraints = kept
}

// relaxTolerations supplies the missing ones. Those of cordoned and dead nodes are no one's to supply.
func (a *admission) relaxTolerations() {
	var missing []corev1.Toleration
	var names []string
	selected := a.view.NodesSelectedBy(a.template.Spec, a.assumed)
	for _, taint := range a.view.Taints() {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !strings.HasPrefix(taint.Key, "node.kubernetes.io/") &&
			!schedule.Tolerates(a.spec, &taint.Taint) {
			missing = append(missing, corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists})
			if taint.Nodes.Meets(selected) && !slices.Contains(names, taint.Key) {
				names = append(names, taint.Key)
			}
		}
	}
	if len(missing) > 0 && !a.holds("tolerations", func() string { return "does not tolerate " + fact.List(names) }) {
		a.spec.Tolerations = append(a.spec.Tolerations, missing...)
	}
}

// relaxDisks takes out the inline disks. A volume with a claim is relaxed where its claim is looked up.
func (a *admission) relaxDisks() {
	for i := range a.spec.Volumes {
		if volume := &a.spec.Volumes[i]; len(cluster.DiskPorts(volume)) > 0 &&
			!a.holds(fmt.Sprintf("volumes[%d]", i), fact.Saying("pods of one node cannot share this disk")) {
			volume.VolumeSource = corev1.VolumeSource{}
		}
	}
}

func (a *admission) relaxDeviceClaims() {
	var kept []corev1.PodResourceClaim
	for i, claim := range a.spec.ResourceClaims {
		field, kind, name, says := "resourceClaimName", "ResourceClaim", claim.ResourceClaimName, "all its pods share %s %s"
		if name == nil {
			field, kind, name = "resourceClaimTemplateName", "ResourceClaimTemplate", claim.ResourceClaimTemplateName
			says = "each pod gets devices of its own from %s %s"
		}
		if a.holds(fmt.Sprintf("resourceClaims[%d].%s", i, field), func() string {
			if _, object := cluster.Get[runtime.Object](a.view, kind, a.template.Namespace, ptr.Deref(name, "")); object == nil {
				says = "%s %s does not exist"
			}
			return fmt.Sprintf(says, kind, ptr.Deref(name, ""))
		}) {
			kept = append(kept, claim)
		}
	}
	a.spec.ResourceClaims = kept
}
