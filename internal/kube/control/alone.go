package control

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/locality"
)

// Alone returns a scored state whose one pod is this pending pod, as it is: it has been through admission.
func (c *Catalog) Alone(source *corev1.Pod, drivers locality.Drivers) (*schedule.State, *schedule.Pod) {
	object := &manifest.Object{
		Ref:   manifest.Ref{Kind: "Pod", Namespace: source.Namespace, Name: source.Name},
		Value: source,
	}
	pod := c.View.NewPod(object, source, nil)
	workload := &Workload{Ref: object.Ref, Manager: Bare}
	revision := revisionLike(workload, pod)
	revision.exists, revision.Spec.NodeName = true, source.Spec.NodeName
	if owner := c.View.Existing(pod.Controller); owner != nil {
		defined, _ := define(owner)
		revision.Siblings = defined.siblings
	}
	workload.Revisions = []*Revision{revision}
	workload.Releases = []*Release{{Object: object, Revision: revision, Replicas: 1}}
	state := schedule.NewState(schedule.Setup{View: c.View, Drivers: drivers, Scored: true})
	templates := podTemplateSet{state: state, catalog: c}
	m := templates.add(&Actor{Workload: workload}, revision, nil)
	plan := schedule.Plan{Template: m.Template, Claims: templates.claimsOf(pod, m, nil), Pin: cluster.NoNode}
	state.Seal()
	return state, state.AddPod(plan, 0, schedule.Waiting)
}
