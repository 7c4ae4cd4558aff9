package repair

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/work"
	"github.com/berth/berth/report"
)

// To play a workload's update in every order, and each scenario from each of its ends, is dear on
// a full cluster. So the updates of many are each played once, in the model, and the cluster that
// results is checked like any other that runs.

// schedule makes pods anew, each on the node that the scheduler scores highest. It reports whether all found one.
func (g *loadedCluster) schedule(pods []*corev1.Pod) bool {
	for _, pod := range pods {
		g.model.Delete(newObject("Pod", pod).Ref)
	}
	for _, pod := range pods {
		pod.Spec.NodeName = ""
		ranked := g.model.Rank(pod)
		if len(ranked) == 0 {
			return false
		}
		best := slices.MaxFunc(ranked, func(a, b engine.NodeScore) int { return cmp.Compare(a.Score, b.Score) })
		pod.Spec.NodeName = best.Node
		g.model.Put(newObject("Pod", pod))
	}
	return true
}

// replacedByUpdate lists a workload's pods, or none if a new template would not by itself replace them all.
func replacedByUpdate(w *control.Workload) (pods []*manifest.Object) {
	defined := w.Latest().Definition()
	if !w.RollsOut() || defined.Update.Order == kinds.OnDelete || defined.Update.Partition > 0 {
		return nil
	}
	for _, pod := range w.Running {
		if defined.Ordered && !pod.Ready() {
			return nil
		}
		pods = append(pods, pod.Object)
	}
	return pods
}

// hangsInRollout reports whether one workload's rollout is likely to stop half way, and so that of a patch.
func (v verdicts) hangsInRollout() bool {
	result := v.result(report.Rollout)
	return result != nil && slices.ContainsFunc(result.troubles, func(t trouble) bool {
		return t.counts() && (t.Effect == report.Pending || t.Effect == report.Rejected)
	})
}

// settles reports whether a trial is one that settle can lay over the model.
func (t *trial) settles(workload manifest.Ref) bool {
	if len(t.manifests) != 1 || t.manifests[0].Ref != workload || len(t.plan) != 1 {
		return false
	}
	spec := asWorkload(t.manifests[0]).spec
	return !slices.ContainsFunc(t.plan[0].fields, func(field path) bool {
		return !field.under(spec.to("topologySpreadConstraints")...) &&
			!field.under(spec.to("affinity", "podAntiAffinity")...)
	})
}

// settle leaves a workload in the model as it stands once an update of its rules for keeping
// pods apart has ended. It returns what it has changed, or nil if a pod finds no node.
func (g *loadedCluster) settle(t *trial, running []*manifest.Object) (changed []*manifest.Object) {
	patched := t.manifests[0]
	rules := kinds.Of(patched.Value).Spec
	takeRules := func(spec *corev1.PodSpec) {
		spec.TopologySpreadConstraints = rules.TopologySpreadConstraints
		if rules.Affinity != nil {
			spec.Affinity = cmp.Or(spec.Affinity, &corev1.Affinity{})
			spec.Affinity.PodAntiAffinity = rules.Affinity.PodAntiAffinity
		}
	}
	changed = []*manifest.Object{patched}
	var pods []*corev1.Pod
	for _, o := range running {
		pod := o.Value.(*corev1.Pod).DeepCopy()
		takeRules(&pod.Spec)
		pods = append(pods, pod)
		for _, owner := range pod.OwnerReferences {
			set := g.object(manifest.Ref{Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name})
			if set != nil && asWorkload(set) != nil && indexOf(changed, set.Ref) < 0 {
				value := set.Value.DeepCopyObject()
				takeRules(kinds.Of(value).Spec)
				changed = append(changed, &manifest.Object{Ref: set.Ref, Value: value})
			}
		}
	}
	g.changed(changed)
	changed = append(changed, running...)
	if t.plan[0].onlyHonorsTaints() {
		// While all nodes are in service the rule is the same as before, so the pods may as well stay.
		for _, pod := range pods {
			g.model.Put(newObject("Pod", pod))
		}
	} else if !g.schedule(pods) {
		g.restore(changed)
		return nil
	}
	return changed
}

func (s step) onlyHonorsTaints() bool {
	return !slices.ContainsFunc(s.fields, func(field path) bool { return field.last() != "nodeTaintsPolicy" })
}

// A workload is offered this many patches, one after another, before it gets a search of its own.
const settleRounds = 2

// spread tries patches that keep pods apart, or let them come together, for all the workloads in one question.
func (s *stage) spread(byWorkload [][]*search) {
	s.meter = work.Limited(effortForUpdates)
	defer func() { s.meter = nil }()
	tried := map[string]bool{}
	for range settleRounds {
		trials := map[manifest.Ref]*trial{}
		var only []manifest.Ref
		var changed []*manifest.Object
		// Beside what any question costs, one about many workloads plays histories that hold all pods.
		affordable := (s.meter.Left() - 3*s.start.loaded.effortToAsk()) / effortPerUpdate
		for _, searches := range byWorkload {
			if len(only) >= affordable || s.ctx.Err() != nil {
				break
			}
			if t, objects := s.update(unfixed(searches), tried); t != nil {
				ref := searches[0].goal.workload
				trials[ref], only, changed = t, append(only, ref), append(changed, objects...)
			}
		}
		if len(only) == 0 {
			return
		}
		answers := s.ask(s.start, only, s.selections(), false).byWorkload(only)
		s.start.loaded.restore(changed)
		f := s.brisk(s.start, s.meter)
		f.verdicts = s.verdicts
		if len(s.request.Scenarios) > 0 {
			// The report has not all the scenarios, and the model now has more nodes than the finder's verdicts.
			f.verdicts = map[question]verdicts{}
			f.judgeEach(s.start, only)
		}
		for _, searches := range byWorkload {
			ref := searches[0].goal.workload
			if t := trials[ref]; t == nil || t.manifests != nil && answers[ref].hangsInRollout() ||
				len((&search{finder: f}).setbacks(s.start, t.plan, answers[ref])) > 0 {
				continue
			}
			for _, o := range unfixed(searches) {
				if fix, ok := clears(answers[ref], o.goal, trials[ref]); ok {
					o.found = append(o.found, fix)
				}
			}
		}
	}
}

// update lays one workload's next trial over the model, and returns it with what it has changed; or nil.
func (s *stage) update(searches []*search, tried map[string]bool) (t *trial, changed []*manifest.Object) {
	if len(searches) == 0 {
		return nil, nil
	}
	g, ref := s.start.loaded, searches[0].goal.workload
	if len(s.running[ref]) > 0 {
		t = s.nextPatch(searches, tried)
	}
	if t != nil {
		if changed = g.settle(t, s.running[ref]); changed == nil {
			return nil, nil
		}
	}
	// No patch helps a pod whose volume is lost with its zone.
	stranded := slices.ContainsFunc(searches, func(o *search) bool { return o.goal.waitsAfterZoneLoss() })
	if volumes := s.tied[ref]; stranded && len(volumes) > 0 && (t != nil || !tried[ref.String()]) {
		next := replication(volumes)
		tried[ref.String()] = true
		g.changed(next.adds)
		return cmp.Or(t, s.start).after(next), append(changed, next.adds...)
	}
	return t, changed
}

// nextPatch returns the cheapest patch for one of the findings that settles and has not been tried.
func (s *stage) nextPatch(searches []*search, tried map[string]bool) *trial {
	for _, o := range searches {
		for _, c := range o.candidates(s.start, o.goal) {
			if c.cost >= costPlace {
				break
			}
			if t := c.at(0); t != nil && t.settles(o.goal.workload) && !tried[t.plan.signature()] {
				tried[t.plan.signature()] = true
				return t
			}
		}
	}
	return nil
}
