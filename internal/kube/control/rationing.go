package control

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/admit"
	"github.com/berth/berth/internal/kube/schedule"
)

// A quota counts a ResourceClaim from its creation, with or without devices. A pod is let in before its claims
// are made, so one whose claim is refused stays pending. Only under such a quota are these steps played.

// deviceObject is a ResourceClaim or a template that the manifests add.
type deviceObject struct {
	manifest.Ref
	charge admit.Charge
	// early is true for one that the previous release has too.
	early bool
	// made is a cell.
	made int32
}

func (c *Catalog) deviceUse(namespace string) admit.DeviceUse {
	return c.devicesUsed.Get(namespace, func() admit.DeviceUse { return admit.DeviceUseIn(c.View, namespace) })
}

// heldBy is what a pod of the cluster gives back to a quota when it goes. It overwrites the charge that it is given.
func (c *Catalog) heldBy(quota *corev1.ResourceQuota, pod *cluster.Pod, held admit.Charge) admit.Charge {
	clear(held)
	held.AddPod(quota, &pod.Spec, pod.Requests)
	if own := c.deviceUse(quota.Namespace).ByPod[pod]; len(own) > 0 && admit.CountsDevices(c.View, quota) {
		held.Add(admit.Sum(own), 1)
	}
	return held
}

// deviceObjectsCharge is what the manifests' new ResourceClaims and templates take of a quota.
func (c *Catalog) deviceObjectsCharge(quota *corev1.ResourceQuota) admit.Charge {
	if !admit.CountsDevices(c.View, quota) {
		return nil
	}
	return chargeOfAll(c.newDeviceObjects(quota.Namespace))
}

func (c *Catalog) newDeviceObjects(namespace string) (objects []*deviceObject) {
	for _, kind := range admit.DeviceKinds {
		for _, object := range cluster.Each[runtime.Object](c.View, kind, namespace) {
			if c.View.Existing(object.Ref) == nil {
				early := slices.ContainsFunc(c.earlier, func(o *manifest.Object) bool { return o.Ref == object.Ref })
				objects = append(objects, &deviceObject{Ref: object.Ref, charge: admit.DeviceCharge(c.View, object), early: early})
			}
		}
	}
	return objects
}

func chargeOfAll(objects []*deviceObject) admit.Charge {
	total := admit.Charge{}
	for _, o := range objects {
		total.Add(o.charge, 1)
	}
	return total
}

// deviceRefs names the ResourceClaims and templates that a pod needs.
func deviceRefs(namespace string, spec *corev1.PodSpec) (refs []manifest.Ref) {
	for _, claim := range spec.ResourceClaims {
		ref := manifest.Ref{Kind: "ResourceClaim", Namespace: namespace, Name: ptr.Deref(claim.ResourceClaimName, "")}
		if claim.ResourceClaimTemplateName != nil {
			ref.Kind, ref.Name = "ResourceClaimTemplate", *claim.ResourceClaimTemplateName
		}
		refs = append(refs, ref)
	}
	return refs
}

// ration makes the pods of a namespace wait for their claims, if one of its quotas counts those.
func (ad *admission) ration(ns *namespace) {
	if !slices.ContainsFunc(ns.quotas, func(q *quota) bool { return q.countsDevices }) {
		return
	}
	ad.rationed, ns.deviceObjects = append(ad.rationed, ns), ad.catalog.newDeviceObjects(ns.name)
	for _, m := range ns.podTemplates {
		refs := deviceRefs(ns.name, m.Spec)
		if len(refs) == 0 {
			continue
		}
		m.ownClaims = admit.OwnClaims(ad.state.View, ns.name, m.Spec)
		m.Rationing = &schedule.Rationing{Missing: func(p *schedule.Pod) string {
			// Proofs ask before anything is made. With room for all, what the manifests bring is as good as there.
			if i := slices.IndexFunc(refs, ns.lacks); i >= 0 && !m.Rationing.Ample {
				return refs[i].Kind + " " + refs[i].Name
			}
			if p.UnmadeClaims > 0 {
				return "its claim from ResourceClaimTemplate " + m.nextClaim(p).Template
			}
			return ""
		}}
	}
}

// judgeRations must come once the simulation knows all that its quotas count, and before it is sealed.
func (ad *admission) judgeRations() {
	ample := len(ad.rationed) > 0 && ad.quotasHold()
	for _, ns := range ad.rationed {
		for _, m := range ns.podTemplates {
			if m.Rationing != nil {
				m.Rationing.Ample = ample
			}
		}
	}
}

// rationsAreContested reports whether it can matter which claim is made first.
func (ad *admission) rationsAreContested() bool {
	return slices.ContainsFunc(ad.rationed, func(ns *namespace) bool {
		claims := len(slices.DeleteFunc(slices.Clone(ns.deviceObjects), func(o *deviceObject) bool {
			// A lone template precedes every claim that is made from it.
			return o.Kind == "ResourceClaimTemplate" && len(ns.deviceObjects) == 1
		}))
		for _, m := range ns.podTemplates {
			claims += len(m.ownClaims)
		}
		return claims > 1
	})
}

func (ns *namespace) lacks(ref manifest.Ref) bool {
	return slices.ContainsFunc(ns.deviceObjects, func(o *deviceObject) bool { return o.Ref == ref && o.made == 0 })
}

func (m *podTemplate) nextClaim(p *schedule.Pod) admit.OwnClaim {
	return m.ownClaims[len(m.ownClaims)-int(p.UnmadeClaims)]
}

// deviceCharge is what the claims that have been made for the pod take.
func (p *Pod) deviceCharge() admit.Charge {
	own := p.podTemplate.ownClaims
	charge := admit.Sum(own[:len(own)-int(p.UnmadeClaims)])
	charge.Add(p.chargedBeside, 1)
	return charge
}

// claimsOfPresent compares the claims that a pod of the cluster has with those of its template. It returns how many
// are yet to be made, and what the others take beyond the template's, which is nil if they take the same.
func (ad *admission) claimsOfPresent(p presence) (unmade int, beside admit.Charge) {
	if !slices.Contains(ad.rationed, ad.namespaces[p.source.Namespace]) {
		return 0, nil
	}
	has, wants := ad.catalog.deviceUse(p.source.Namespace).ByPod[p.source], p.podTemplate.ownClaims
	if unscheduled(p.source) {
		unmade = max(len(wants)-len(has), 0)
	}
	beside = admit.Sum(has)
	beside.Add(admit.Sum(wants[:len(wants)-unmade]), -1)
	if maps.DeleteFunc(beside, func(_ corev1.ResourceName, amount int64) bool { return amount == 0 }); len(beside) == 0 {
		return unmade, nil
	}
	return unmade, beside
}

func digestOfCharge(charge admit.Charge) cluster.Digest {
	return cluster.Digest(0).Text(fmt.Sprint(charge))
}

// eachUnmadeForDevices visits the ResourceClaims and templates that someone is trying to create and the quotas
// would let in. The controller makes a pod's claims in order, and stops at the first that fails.
func (ad *admission) eachUnmadeForDevices(visit func(Move)) {
	for _, ns := range ad.rationed {
		for _, o := range ns.deviceObjects {
			if o.made == 0 && (o.early || !ad.underPrevious()) && ad.admitsDevices(ns, o.charge) {
				visit(Move{kind: createClaim, deviceObject: o})
			}
		}
		for _, a := range ns.actors {
			var refused *Pod
			for _, p := range a.Pods() {
				if p.UnmadeClaims == 0 || !p.Active() ||
					refused != nil && refused.podTemplate == p.podTemplate && refused.UnmadeClaims == p.UnmadeClaims {
					continue
				}
				next := p.podTemplate.nextClaim(p.Pod)
				template := manifest.Ref{Kind: "ResourceClaimTemplate", Namespace: ns.name, Name: next.Template}
				if ns.lacks(template) || !ad.admitsDevices(ns, next.Charge) {
					refused = p
					continue
				}
				visit(Move{kind: createClaim, pod: p})
			}
		}
	}
}

func (ad *admission) admitsDevices(ns *namespace, charge admit.Charge) bool {
	return !slices.ContainsFunc(ns.quotas, func(q *quota) bool {
		return q.countsDevices && q.underPrevious == ad.underPrevious() && q.Exceeded(ad.usage(q), charge) != ""
	})
}
