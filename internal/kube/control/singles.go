package control

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/admit"
	"github.com/berth/berth/internal/kube/schedule"
)

// singles looks after pods that are each their own template: a bare pod, or
// those of a custom controller, which is taken to make each again once it is gone.
type singles struct {
	sim *Simulation
	a   *Actor
	// podTemplates is by slot for a custom controller, and by revision for a bare pod.
	podTemplates []*podTemplate
	// owed is a cell: 1 while a bare pod is to be created.
	owed int32
}

func (b *builder) newSingles(a *Actor) *singles {
	sim := b.sim
	s := &singles{sim: sim, a: a}
	for _, revision := range a.Revisions {
		s.podTemplates = append(s.podTemplates, sim.templates.add(a, revision, nil))
	}
	for slot, pod := range a.Running {
		sim.templates.meet(a, pod, s.podTemplates[slot], nil, slot, cluster.NoNode)
	}
	return s
}

func (s *singles) plans() []schedule.Plan { return plansOf(s.podTemplates) }

// adopt creates a bare pod from the manifests, in the place of one that differs.
func (s *singles) adopt() {
	release := s.a.release()
	if release.Stage != Live && release.Replicas > 0 && !slices.ContainsFunc(s.a.Pods(), s.current) {
		s.sim.SetCell(&s.owed, 1)
	}
}

func (s *singles) current(p *Pod) bool {
	return p.Active() && (s.a.Manager == Custom || p.podTemplate.revision.Number == s.a.release().Revision.Number)
}

func (s *singles) sync() {
	if slices.ContainsFunc(s.a.Pods(), s.current) {
		s.sim.SetCell(&s.owed, 0)
	}
}

func (s *singles) creations() []creation {
	var creations []creation
	vacant := func(slot int) bool {
		return !slices.ContainsFunc(s.a.Pods(), func(p *Pod) bool { return p.slot == slot && p.Phase != schedule.Gone })
	}
	if s.a.Manager == Bare {
		if s.owed == 1 && vacant(0) {
			creations = append(
				creations,
				creation{
					actor:       s.a,
					podTemplate: s.podTemplates[s.a.release().Revision.Number],
					count:       1,
					pin:         cluster.NoNode,
					name:        s.a.Name,
				},
			)
		}
		return creations
	}
	for slot, pod := range s.a.Running {
		if vacant(slot) {
			creations = append(
				creations,
				creation{actor: s.a, podTemplate: s.podTemplates[slot], count: 1, slot: slot, pin: cluster.NoNode, name: pod.Name},
			)
		}
	}
	return creations
}

func (s *singles) moves(add func(Move)) {
	for _, p := range s.a.Pods() {
		if p.Active() && !s.current(p) {
			add(Move{kind: remove, pods: []*Pod{p}})
		}
	}
}

func (s *singles) digest() cluster.Digest { return cluster.Digest(s.owed) }

// finishedPod returns the pod of this name if it has finished, or nil.
func (c *Catalog) finishedPod(ref manifest.Ref) *manifest.Object {
	if ref.Kind != "Pod" {
		return nil
	}
	pods := c.View.FinishedIn(ref.Namespace)
	if i := slices.IndexFunc(pods, func(pod *cluster.Pod) bool { return pod.Name == ref.Name }); i >= 0 {
		return pods[i].Object
	}
	return nil
}

// staysFinished reports whether a manifest is of a pod that has run. An apply does not start that again.
func (c *Catalog) staysFinished(object *manifest.Object) bool {
	done := c.finishedPod(object.Ref)
	return done != nil && !admit.IsReplaced(done, object)
}

// staysInPlace reports whether a manifest leaves a bare pod on its node, and with its labels.
func (c *Catalog) staysInPlace(w *Workload, object *manifest.Object, revision *Revision) bool {
	// A fix for a pod of the cluster is to make it anew.
	if w.Manager != Bare || len(w.Running) == 0 || object.InCluster() {
		return false
	}
	pod := w.Running[0]
	return !unscheduled(pod) && w.revisionOf[0] == w.Latest().Revision &&
		labels.SelectorFromValidatedSet(revision.Labels).Matches(labels.Set(pod.Labels)) &&
		!admit.IsReplaced(pod.Object, object) && admit.UpdateRefusal(c.View, pod.Object, object) == nil
}

// keepOnly makes a revision that of the running bare pod. A restart then makes the pod as the manifest says.
func (w *Workload) keepOnly(revision *Revision) {
	revision.Number, w.Revisions, w.revisionOf[0] = 0, []*Revision{revision}, revision
	for _, release := range w.Releases {
		release.Revision = revision
	}
}
