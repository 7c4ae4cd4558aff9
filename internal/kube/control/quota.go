package control

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/admit"
	"github.com/berth/berth/internal/kube/schedule"
)

// quota is a ResourceQuota of a simulation. Its room is what the simulation's pods and new claims may take.
type quota struct {
	*admit.Quota
	namespace *namespace
	charges   map[*schedule.Template]admit.Charge
	// underPrevious is true for one that holds only until the manifests are applied.
	underPrevious bool
	countsDevices bool
}

func (ad *admission) addQuotas(ns *namespace) {
	ad.addQuotasOf(ns, ad.state.View)
	if ad.catalog.before != nil {
		ad.addQuotasOf(ns, ad.catalog.before)
	}
}

func (ad *admission) addQuotasOf(ns *namespace, view *cluster.View) {
	for source, object := range cluster.Each[*corev1.ResourceQuota](view, "ResourceQuota", ns.name) {
		q := &quota{
			Quota:     admit.NewQuota(object, ad.catalog.used(object), ad.state.Facts),
			namespace: ns, charges: map[*schedule.Template]admit.Charge{}, underPrevious: view != ad.state.View,
			countsDevices: admit.CountsDevices(ad.state.View, source),
		}
		for _, a := range ns.actors {
			for _, pod := range a.Running {
				if ad.state.Lifted[pod] {
					q.Room.Add(ad.catalog.heldBy(source, pod, admit.Charge{}), 1)
				}
			}
		}
		for _, m := range ns.podTemplates {
			q.charges[m.Template] = admit.PodCharge(source, m.Spec, m.Requests)
			if m.revision.underPrevious == q.underPrevious {
				m.refusal = cmp.Or(m.refusal, q.MissingAmount(m.admitted))
			}
		}
		if q.InForce() {
			ad.quotas, ns.quotas = append(ad.quotas, q), append(ns.quotas, q)
		}
	}
}

// usage is what the simulation's pods, the terminating too, and its new claims take of a quota.
func (ad *admission) usage(q *quota) admit.Charge {
	used := admit.Charge{}
	count := func(c *schedule.Claim) {
		if c.Exists && c.Namespace == q.Namespace && ad.isNew(c) {
			used.Add(admit.ClaimCharge(q.ResourceQuota, c.Request), 1)
		}
	}
	for _, a := range q.namespace.actors {
		// Pods of one template mostly follow each other, and are charged together.
		var last *schedule.Template
		var alike int64
		for _, p := range a.Pods() {
			if p.Phase == schedule.Gone {
				continue
			}
			if p.Template != last {
				used.Add(q.charges[last], alike)
				last, alike = p.Template, 0
			}
			if alike++; q.countsDevices {
				used.Add(p.deviceCharge(), 1)
			}
			for _, c := range p.Claims {
				if c.Ephemeral {
					count(c)
				}
			}
		}
		used.Add(q.charges[last], alike)
	}
	for _, c := range ad.openClaims {
		count(c)
	}
	for _, o := range q.namespace.deviceObjects {
		if q.countsDevices {
			used.Add(o.charge, int64(o.made))
		}
	}
	return used
}

// isNew reports whether a claim is not among the cluster's own.
func (ad *admission) isNew(c *schedule.Claim) bool {
	return c.Source.Claim != nil && (c.Source.Path != "" || ad.state.View.Applied(c.Source.Object))
}

// overQuota returns why quotas refuse a pod of this pod template, which may be nil, together with these claims, or "".
func (ad *admission) overQuota(namespace string, m *podTemplate, claims []*schedule.Claim) string {
	ns := ad.namespaces[namespace]
	if ns == nil {
		return ""
	}
	for _, q := range ns.quotas {
		if q.underPrevious != ad.underPrevious() {
			continue
		}
		extra := admit.Charge{}
		if m != nil {
			extra.Add(q.charges[m.Template], 1)
		}
		for _, c := range claims {
			extra.Add(admit.ClaimCharge(q.ResourceQuota, c.Request), 1)
		}
		if name := q.Exceeded(ad.usage(q), extra); name != "" {
			return fmt.Sprintf("it would exceed the %[2]s of quota %[1]s", q.Name, name)
		}
	}
	return ""
}

// quotasHold reports whether every pod and claim that the simulation can have fits its quotas at once.
func (ad *admission) quotasHold() bool {
	return ad.quotasHoldFor(func(a *Actor) int { return a.podSet.Peak })
}

func (ad *admission) quotasHoldFor(pods func(*Actor) int) bool {
	return !slices.ContainsFunc(ad.quotas, func(q *quota) bool {
		total := admit.Charge{}
		add := func(to admit.Charge, c *schedule.Claim) {
			if c.Namespace == q.Namespace && ad.isNew(c) {
				to.Add(admit.ClaimCharge(q.ResourceQuota, c.Request), 1)
			}
		}
		// A lasting claim counts whether or not a pod uses it.
		for _, c := range ad.openClaims {
			add(total, c)
		}
		if q.countsDevices {
			total.Add(chargeOfAll(q.namespace.deviceObjects), 1)
		}
		for _, a := range q.namespace.actors {
			most := admit.Charge{}
			for _, plan := range a.podSet.Plans {
				one := admit.Charge{}
				one.Add(q.charges[plan.Template], 1)
				if q.countsDevices {
					one.Add(admit.Sum(admit.OwnClaims(ad.state.View, q.Namespace, plan.Template.Spec)), 1)
				}
				for _, c := range plan.Claims {
					if c.Ephemeral {
						add(one, c)
					}
				}
				most.Raise(one)
			}
			for _, pod := range a.Running {
				if q.countsDevices {
					most.Raise(ad.catalog.heldBy(q.ResourceQuota, pod, admit.Charge{}))
				}
			}
			total.Add(most, int64(pods(a)))
		}
		return q.Exceeded(nil, total) != ""
	})
}

// QuotaBinds reports whether a quota of a namespace may refuse a pod or a claim of
// these workloads, if all are at their peak. With rollout, the first is rolled out as well.
func (c *Catalog) QuotaBinds(namespace string, workloads []*Workload, rollout bool) bool {
	peak := func(w *Workload) int { return w.Peak(rollout && w == workloads[0]) }
	makesClaims := slices.ContainsFunc(workloads, func(w *Workload) bool {
		return w.Namespace == namespace && w.Deploying() && w.UsesClaims()
	})
	for quota, object := range cluster.Each[*corev1.ResourceQuota](c.View, "ResourceQuota", namespace) {
		if c.usedWith(quota, object, workloads, peak).Exceeds(quota) || makesClaims && admit.CountsClaims(quota) {
			return true
		}
	}
	return false
}

// Outgrow reports whether the pods that these workloads have or ask for may exceed a quota of a namespace.
func (c *Catalog) Outgrow(namespace string, workloads []*Workload) bool {
	for quota, object := range cluster.Each[*corev1.ResourceQuota](c.View, "ResourceQuota", namespace) {
		if c.usedWith(quota, object, workloads, (*Workload).Most).Exceeds(quota) {
			return true
		}
	}
	return false
}

// usedWith bounds what is taken of a quota while some workloads have so many pods.
func (c *Catalog) usedWith(
	quota *corev1.ResourceQuota, object *manifest.Object, workloads []*Workload, pods func(*Workload) int,
) admit.Charge {
	total, held := admit.Charge{}, admit.Charge{}
	total.Add(c.used(object), 1)
	total.Add(c.deviceObjectsCharge(quota), 1)
	for _, w := range workloads {
		if w.Namespace != object.Namespace {
			continue
		}
		most := admit.Charge{}
		for _, revision := range w.EveryRevision() {
			admittedPod := c.AdmittedPod(revision)
			most.Raise(admit.ChargeWithClaims(c.View, quota, admittedPod.Spec, admittedPod.Requests))
		}
		for _, pod := range w.Running {
			most.Raise(c.heldBy(quota, pod, held))
			total.Add(held, -1)
		}
		total.Add(most, int64(pods(w)))
	}
	return total
}
