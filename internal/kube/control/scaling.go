package control

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// scale is what the Deployment controller does in place of a rollout: while it is paused, and once
// after its replicas have changed. Before is replicas + surge as they were when the sets got their sizes.
func (d *deployment) scale(before int32) {
	replicas := d.a.replicas()
	active := d.activeSets()
	switch {
	case len(active) == 0:
		d.sim.SetCell(&d.current().size, replicas)
	case len(active) == 1:
		d.sim.SetCell(&active[0].size, replicas)
	case d.saturated() && before == d.allowed():
		for _, set := range active {
			if set != d.current() {
				d.sim.SetCell(&set.size, 0)
			}
		}
	case !d.pace().recreate:
		d.scaleInProportion(active, before)
	}
}

func (d *deployment) activeSets() []*replicaSet {
	return slices.DeleteFunc(slices.Clone(d.sets), func(set *replicaSet) bool { return set.size == 0 })
}

// stalled reports whether the controller is stuck: it scales before all else, and under Recreate only a single set.
func (d *deployment) stalled() bool {
	return d.sizedFor != d.a.replicas() && d.pace().recreate && d.a.Kind == "Deployment" && len(d.activeSets()) > 1
}

// mayStall reports whether a Deployment may come to Recreate with a rollout half done.
func (d *deployment) mayStall() bool {
	halfDone := d.a.Revisions[0].Number < 0 || len(d.a.Releases) > 2
	return halfDone && d.a.Kind == "Deployment" && slices.ContainsFunc(d.paces, func(p pace) bool { return p.recreate })
}

// sizedFor returns the replicas for which a workload's sets were last scaled, before its first release.
func (w *Workload) sizedFor() int32 {
	for _, r := range w.Revisions {
		if r.size == nil || *r.size == 0 {
			continue
		}
		noted := r.record.Value.(metav1.Object).GetAnnotations()["deployment.kubernetes.io/desired-replicas"]
		if replicas, err := strconv.ParseInt(noted, 10, 32); err == nil && int32(replicas) != w.Releases[0].Replicas {
			return int32(replicas)
		}
	}
	return w.Releases[0].Replicas
}

// saturated reports whether the set of the Deployment's own template has all the replicas, ready.
func (d *deployment) saturated() bool {
	_, ready, _ := d.counts(d.current())
	return !d.a.release().unrolled && d.current().size == d.a.replicas() && ready == d.a.replicas()
}

// allowed is the most pods that the sets may ask for together.
func (d *deployment) allowed() int32 {
	if d.a.replicas() == 0 {
		return 0
	}
	return d.a.replicas() + d.pace().surge
}

// scaleInProportion gives each set round(size * allowed / before), the largest first, until
// the sets come to allowed. The largest takes what is left over.
func (d *deployment) scaleInProportion(active []*replicaSet, before int32) {
	allowed := d.allowed()
	left := allowed - d.total()
	if left == 0 {
		return
	}
	grows := left > 0
	if grows {
		// Of two that are as large, the newer grows first, and the older shrinks first.
		slices.Reverse(active)
	}
	slices.SortStableFunc(active, func(a, b *replicaSet) int { return cmp.Compare(b.size, a.size) })
	before = cmp.Or(before, d.total())
	for _, set := range active {
		if left == 0 {
			break
		}
		change := int32(math.Round(float64(set.size)*float64(allowed)/float64(before))) - set.size
		if grows {
			change = min(change, left)
		} else {
			change = max(change, left)
		}
		d.sim.SetCell(&set.size, set.size+change)
		left -= change
	}
	d.sim.SetCell(&active[0].size, max(active[0].size+left, 0))
}
