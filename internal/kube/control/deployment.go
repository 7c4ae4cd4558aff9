package control

import (
	"fmt"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kube/schedule"
)

// deployment is the Deployment controller with its ReplicaSets. A ReplicaSet
// or a Job is one that never updates.
type deployment struct {
	sim *Simulation
	a   *Actor
	// sets are by revision, the oldest first.
	sets  []*replicaSet
	paces []pace
	// sizedFor is a cell: the replicas for which the sets got their sizes.
	sizedFor int32
}

type replicaSet struct {
	podTemplate *podTemplate
	// size is a cell.
	size int32
}

func (b *builder) newDeployment(a *Actor) *deployment {
	sim := b.sim
	d := &deployment{sim: sim, a: a, sizedFor: a.sizedFor()}
	for _, revision := range a.revisions() {
		d.sets = append(d.sets, &replicaSet{podTemplate: sim.templates.add(a, revision, nil)})
	}
	for i, pod := range a.Running {
		set := d.setOf(a.revisionOf[i].Number)
		sim.templates.meet(a, pod, set.podTemplate, nil, 0, cluster.NoNode)
		if !pod.Terminating() {
			set.size++
		}
	}
	for _, set := range d.sets {
		if size := set.podTemplate.revision.size; size != nil && len(a.Revisions) > 1 {
			set.size = *size
		}
	}
	for _, release := range a.releases {
		d.paces = append(d.paces, d.relaxedPace(release))
	}
	return d
}

func (d *deployment) relaxedPace(release *Release) pace {
	p := paceOf(release, release.Replicas)
	if len(d.sets) > 1 && !p.onDelete && p.unavailable < release.Replicas && !d.sim.Facts.Holds(fact.Fact{
		Object: release.Object, Field: "spec.strategy.rollingUpdate.maxUnavailable",
		Says: func() string {
			if p := paceOf(release, release.Replicas); p.unavailable > 0 {
				return fmt.Sprintf(
					"maxUnavailable comes to %d of %d, so no more old pods stop until new ones run",
					p.unavailable,
					release.Replicas,
				)
			}
			return fmt.Sprintf("maxUnavailable comes to 0 of %d, so no old pod stops until a new one runs", release.Replicas)
		},
	}) {
		p.unavailable = release.Replicas
	}
	return p
}

func (d *deployment) setOf(revision int) *replicaSet {
	return d.sets[revision-d.sets[0].podTemplate.revision.Number]
}

func (d *deployment) current() *replicaSet { return d.setOf(d.a.release().Revision.Number) }
func (d *deployment) pace() pace           { return d.paces[d.a.released-1] }

func (d *deployment) plans() []schedule.Plan {
	var plans []schedule.Plan
	for _, set := range d.sets {
		plans = append(plans, set.podTemplate.plan(nil, "", cluster.NoNode))
	}
	return plans
}

func (d *deployment) total() (total int32) {
	for _, set := range d.sets {
		total += set.size
	}
	return total
}

// adopt first scales the sets to a changed number of replicas, as the controller does before it looks at the template.
// While it is paused it does so for a changed surge too.
func (d *deployment) adopt() {
	if d.a.released < 2 || d.total() == 0 || d.a.Manager == ReplicaSet {
		return
	}
	if before := d.a.releases[d.a.released-2].Replicas; before != d.a.replicas() || d.a.release().paused {
		d.scale(before + d.paces[d.a.released-2].surge)
	}
}

// counts returns a set's pods that have not been told to stop, those of them that are ready, and those that terminate.
func (d *deployment) counts(set *replicaSet) (active, ready, terminating int32) {
	for _, p := range d.a.Pods() {
		if p.Phase == schedule.Gone || p.podTemplate.revision.Number != set.podTemplate.revision.Number {
			continue
		}
		switch p.Phase {
		case schedule.Terminating:
			terminating++
		case schedule.Ready:
			active, ready = active+1, ready+1
		default:
			active++
		}
	}
	return active, ready, terminating
}

// sync grows the current set. In a rolling update, size = min(replicas, size +
// replicas + surge - total). Otherwise it waits until no old pod is left; that
// is also how berth judges a new template for a Job.
func (d *deployment) sync() {
	if d.stalled() {
		return
	}
	current, replicas, p := d.current(), d.a.replicas(), d.pace()
	if d.sizedFor != replicas {
		d.sim.SetCell(&d.sizedFor, replicas)
	}
	switch {
	case d.a.Manager == ReplicaSet:
		d.replenish()
		return
	case d.a.release().paused:
		d.scale(d.allowed())
		return
	case d.a.idle(d.sim.Subject):
		for _, set := range d.sets {
			d.sim.SetCell(&set.size, 0)
		}
		return
	case !p.recreate && !p.onDelete:
		d.sim.SetCell(&current.size, min(replicas, current.size+max(replicas+p.surge-d.total(), 0)))
		return
	}
	size := replicas
	for _, set := range d.sets {
		if set == current {
			continue
		}
		d.sim.SetCell(&set.size, 0)
		if active, _, terminating := d.counts(set); active+terminating > 0 {
			size = min(current.size, replicas)
		}
	}
	d.sim.SetCell(&current.size, size)
}

func (d *deployment) creations() []creation {
	var creations []creation
	for _, set := range d.sets {
		if active, _, _ := d.counts(set); active < set.size {
			creations = append(
				creations,
				creation{actor: d.a, podTemplate: set.podTemplate, count: int(set.size - active), pin: cluster.NoNode},
			)
		}
	}
	return creations
}

func (d *deployment) moves(add func(Move)) {
	if d.a.Manager == ReplicaSet {
		d.shrink(add)
		return
	}
	surplus := false
	for _, set := range d.sets {
		if active, _, _ := d.counts(set); active > set.size {
			surplus = true
			d.offerSurplus(set, int(active-set.size), add)
		}
	}
	if !surplus && !d.a.release().paused && !d.stalled() && d.excess() > 0 {
		add(Move{kind: scaleDown, actor: d.a})
	}
}

// excess is how many old pods may go: old - max(replicas - maxUnavailable - new and ready, 0).
func (d *deployment) excess() int32 {
	current := d.current()
	if len(d.sets) == 1 || d.total() == current.size {
		return 0
	}
	_, ready, _ := d.counts(current)
	return d.total() - current.size - max(d.a.replicas()-d.pace().unavailable-ready, 0)
}

// scaleDown shrinks the old sets, first by their pods that are not ready, and the oldest set first.
func (d *deployment) scaleDown() {
	excess := d.excess()
	for _, unreadyOnly := range []bool{true, false} {
		for _, set := range d.sets {
			if set == d.current() {
				continue
			}
			spare := set.size
			if _, ready, _ := d.counts(set); unreadyOnly {
				spare = max(set.size-ready, 0)
			}
			d.sim.SetCell(&set.size, set.size-min(spare, excess))
			excess -= min(spare, excess)
		}
	}
}

func (d *deployment) digest() cluster.Digest {
	digest := cluster.Digest(d.sizedFor)
	for _, set := range d.sets {
		digest = digest.Int(int(set.size))
	}
	return digest
}
