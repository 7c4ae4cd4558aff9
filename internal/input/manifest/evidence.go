package manifest

import (
	batchv1 "k8s.io/api/batch/v1"

	"github.com/berth/berth/internal/input/trim"
	"github.com/berth/berth/internal/kinds/quorum"
)

// HiddenDigest stands for the parts of a workload's pod template that are not kept of a cluster.
func (o *Object) HiddenDigest() string { return trim.HiddenDigest(o.Value, o.InCluster()) }

// RepeatsTemplateOf reports whether a Job's manifest has the template that the cluster's Job was last applied with.
func (o *Object) RepeatsTemplateOf(live *Object) bool {
	job := As[batchv1.Job](o)
	return job != nil && trim.WasSent(&job.Spec.Template, live.Value)
}

// RepeatsHiddenPartsOf reports whether a manifest agrees with a live object in what is trimmed from its template.
func (o *Object) RepeatsHiddenPartsOf(live *Object) bool {
	digest := o.HiddenDigest()
	return digest == live.HiddenDigest() || trim.WasSentHidden(digest, live.Value)
}

// Quorum returns the well-known system of which a workload's pods are voting members, or nil.
func (o *Object) Quorum() *quorum.System { return trim.Quorum(o.Value) }
