package control

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/cluster"
)

// A ReplicaSet or ReplicationController of its own leaves its pods as they are when its template
// changes, and keeps no record of the old one.

// replenish is sync for such a set: the present template makes up for the pods that are missing.
func (d *deployment) replenish() {
	left := d.a.replicas()
	for _, set := range d.sets {
		if set != d.current() {
			active, _, _ := d.counts(set)
			d.sim.SetCell(&set.size, active)
			left -= active
		}
	}
	d.sim.SetCell(&d.current().size, max(left, 0))
}

// shrink offers the pods that such a set has too many, of whatever template.
func (d *deployment) shrink(add func(Move)) {
	surplus := -d.a.replicas()
	for _, set := range d.sets {
		active, _, _ := d.counts(set)
		surplus += active
	}
	if surplus > 0 {
		d.offerSurplus(nil, int(surplus), add)
	}
}

// earlierTemplate stands in for a hash, on the pods that such a set seems to have made before its template changed.
const earlierTemplate = "earlier"

// madeBeforeEdit reports whether a pod is unlike the template of such a set, whose spec has changed at some time.
func (c *Catalog) madeBeforeEdit(w *Workload, pod *cluster.Pod, defined definition) bool {
	if w.Manager != ReplicaSet || defined.origin.Object.Value.(metav1.Object).GetGeneration() <= 1 {
		return false
	}
	template, spec := defined.origin.Written, pod.Spec
	if !hasImagesOf(&spec, template) {
		return true
	}
	c.forgetLimitRange(&spec, pod)
	c.forgetRuntimeClass(&spec)
	c.forgetNamespace(&spec, w.Namespace, template)
	if (sameAmounts(&spec, template) || wasResized(pod)) && maps.Equal(spec.NodeSelector, template.NodeSelector) &&
		!toleratesMore(&spec, template) {
		return false
	}
	w.noteUnknown(ofNewPods, "whether admission or an earlier template makes its pods unlike its template: "+
		"new ones are taken to be as that says")
	return true
}
