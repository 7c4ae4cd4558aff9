package control

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// StorageUse is the storage over which a workload may compete with others.
type StorageUse struct {
	// Contended names, in order, its claims that have no volume yet, or that not any number of nodes may mount.
	Contended []string
	// Stocks names the classes from whose free volumes it may take some.
	Stocks []string
}

// Storage returns what a workload's claims share with those of others.
func (c *Catalog) Storage(w *Workload) StorageUse {
	if !w.UsesClaims() {
		return StorageUse{}
	}
	return c.storage.Get(w, func() StorageUse {
		var use StorageUse
		unbound := func(claim *corev1.PersistentVolumeClaim) {
			class, _ := schedule.ClassOf(c.View, claim)
			if !slices.Contains(use.Stocks, class) && len(c.View.UnclaimedVolumes(class)) > 0 {
				use.Stocks = append(use.Stocks, class)
			}
		}
		templates := w.claimTemplates()
		for i := range templates {
			unbound(&templates[i])
		}
		// Other workloads may name the claims that a template makes.
		use.Contended = w.templateClaimNames()
		for _, revision := range w.Revisions {
			for _, volume := range revision.Spec.Volumes {
				if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
					unbound(&corev1.PersistentVolumeClaim{Spec: volume.Ephemeral.VolumeClaimTemplate.Spec})
				}
				if volume.PersistentVolumeClaim == nil {
					continue
				}
				claim, object := cluster.Get[*corev1.PersistentVolumeClaim](
					c.View,
					"PersistentVolumeClaim",
					w.Namespace,
					volume.PersistentVolumeClaim.ClaimName,
				)
				if object == nil {
					use.Contended = append(use.Contended, volume.PersistentVolumeClaim.ClaimName)
					continue
				}
				free := claim.Spec.VolumeName == "" || c.View.Applied(object)
				if free {
					unbound(claim)
				}
				if free || schedule.SingleNode(claim.Spec.AccessModes) {
					use.Contended = append(use.Contended, claim.Name)
				}
			}
		}
		slices.Sort(use.Contended)
		slices.Sort(use.Stocks)
		return use
	})
}

// UsesClaims reports whether any pod of the workload has a claim.
func (w *Workload) UsesClaims() bool { return w.Claims() > 0 }

// Claims is the most claims that one of its pods has.
func (w *Workload) Claims() int {
	most := 0
	for _, revision := range w.Revisions {
		claims := 0
		for i := range revision.Spec.Volumes {
			if _, ok := cluster.ClaimName("", &revision.Spec.Volumes[i]); ok {
				claims++
			}
		}
		most = max(most, claims)
	}
	return most + len(w.claimTemplates())
}

// ClaimNames lists, in order, the lasting claims that its pods use or will use.
func (w *Workload) ClaimNames() []string {
	var names []string
	add := func(spec *corev1.PodSpec) {
		for _, volume := range spec.Volumes {
			if volume.PersistentVolumeClaim != nil {
				names = append(names, volume.PersistentVolumeClaim.ClaimName)
			}
		}
	}
	add(w.Latest().Revision.Spec)
	for _, pod := range w.Running {
		add(&pod.Spec)
	}
	names = append(names, w.templateClaimNames()...)
	slices.Sort(names)
	return slices.Compact(names)
}

func (w *Workload) templateClaimNames() (names []string) {
	for _, template := range w.claimTemplates() {
		first := w.Latest().Definition().FirstOrdinal
		for slot := range min(int(w.Latest().Replicas), mostSlots) {
			names = append(names, template.Name+"-"+w.Name+"-"+strconv.Itoa(first+slot))
		}
	}
	return names
}

// claimFromTemplate returns the claim of this name that a StatefulSet of the simulation will make, or nil.
func (ts *podTemplateSet) claimFromTemplate(namespace, name string) *schedule.Claim {
	for _, w := range ts.workloads {
		templates := w.claimTemplates()
		if w.Namespace != namespace || len(templates) == 0 {
			continue
		}
		names := w.templateClaimNames()
		if at := slices.Index(names, name); at >= 0 {
			i := at / (len(names) / len(templates))
			source := schedule.ClaimSource{
				Claim: &templates[i], Object: w.Latest().Object, Path: fmt.Sprintf("spec.volumeClaimTemplates[%d].", i),
			}
			ts.state.Storage.ClaimNamed(namespace, name, func() *schedule.Request { return ts.state.Storage.NewRequest(source) })
			return ts.state.Storage.ClaimNamed(namespace, name, nil)
		}
	}
	return nil
}
