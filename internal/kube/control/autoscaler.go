package control

import (
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/autoscale"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/trim"
)

// AutoscalerOf finds a workload's autoscaler.
// A ScaledObject outweighs the HorizontalPodAutoscaler that KEDA makes of it.
func (c *Catalog) AutoscalerOf(ref manifest.Ref) *manifest.Object {
	return c.autoscalers.Get(ref.Namespace, func() map[manifest.Ref]*manifest.Object {
		byTarget := map[manifest.Ref]*manifest.Object{}
		note := func(object *manifest.Object) {
			if bounds, ok := autoscale.BoundsOf(object); ok {
				byTarget[bounds.Target] = object
			}
		}
		const plain = "HorizontalPodAutoscaler"
		for _, object := range cluster.Each[*autoscalingv2.HorizontalPodAutoscaler](c.View, plain, ref.Namespace) {
			note(object)
		}
		for _, object := range cluster.Each[*unstructured.Unstructured](c.View, "ScaledObject", ref.Namespace) {
			note(object)
		}
		return byTarget
	})[ref]
}

// Scale returns the bounds of the workload's autoscaler, or false if it has none.
func (w *Workload) Scale() (least, most int32, ok bool) {
	if w.Autoscaler == nil {
		return 0, 0, false
	}
	bounds, ok := autoscale.BoundsOf(w.Autoscaler)
	return bounds.Min, bounds.Max, ok
}

// wakes reports whether the workload's autoscaler takes it up from zero replicas. KEDA does. A
// HorizontalPodAutoscaler does only if it was the one to scale it down.
func (c *Catalog) wakes(w *Workload) bool {
	if w.Autoscaler == nil || w.Autoscaler.Kind == "ScaledObject" {
		return w.Autoscaler != nil
	}
	object := c.View.Existing(w.Autoscaler.Ref)
	if object == nil {
		return false
	}
	live := manifest.As[autoscalingv2.HorizontalPodAutoscaler](object)
	if live != nil && c.View.LacksEvidence && ptr.Deref(live.Spec.MinReplicas, 1) == 0 {
		w.noteUnknown(always, "whether its autoscaler took it to zero, and so will start a pod: "+oldSnapshot)
	}
	return live != nil && trim.ScaledToZero(live)
}

// Scaled returns a catalog in which one workload has another number of replicas in its latest release.
func (c *Catalog) Scaled(ref manifest.Ref, replicas int32) *Catalog {
	scaled := &Catalog{
		View: c.View, Running: c.Running, earlier: c.earlier, before: c.before, previous: c.previous, applied: c.applied,
		unscaled: c,
	}
	scaled.scaled = c.Workload(ref).ScaledTo(replicas)
	return scaled
}
