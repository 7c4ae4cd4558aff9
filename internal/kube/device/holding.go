package device

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
)

// Holding is a claim of the cluster that has its devices.
type Holding struct {
	*Allocation
	// Users are the pods that it is reserved for. It is given back when the last has gone.
	Users []*cluster.Pod
	// Kept is true if something else holds it too, or nothing that is known does.
	Kept bool
}

type holdings struct {
	all   []*Holding
	byPod map[*cluster.Pod][]*Holding
	// untold are the pods on nodes with devices whose claims the view lacks.
	untold []*cluster.Pod
}

// Holdings lists the allocated claims of the cluster.
func (inv *Inventory) Holdings() []*Holding { return inv.holdingsOf().all }

// HeldBy lists those that are reserved for a pod.
func (inv *Inventory) HeldBy(pod *cluster.Pod) []*Holding { return inv.holdingsOf().byPod[pod] }

// unreserved reports whether a claim of the cluster has devices and no pod. The scheduler
// takes those back from a pod that fits nowhere with them.
func (inv *Inventory) unreserved(ref manifest.Ref) bool {
	existing := inv.view.Existing(ref)
	if existing == nil {
		return false
	}
	claim, ok := existing.Value.(*resourceapi.ResourceClaim)
	return ok && claim.Status.Allocation != nil && len(claim.Status.ReservedFor) == 0
}

func (inv *Inventory) holdingsOf() *holdings {
	return inv.holdings.Get(struct{}{}, func() *holdings {
		found, view := &holdings{byPod: map[*cluster.Pod][]*Holding{}}, inv.view
		for _, namespace := range view.NamespacesWith(claimKind) {
			for _, object := range cluster.Each[*resourceapi.ResourceClaim](view, claimKind, namespace) {
				// Applying a claim again leaves its status.
				if existing := view.Existing(object.Ref); existing != nil {
					inv.addHolding(found, existing)
				}
			}
		}
		for _, node := range view.Nodes {
			for _, pod := range node.Pods {
				if !inv.listsAll() && found.byPod[pod] == nil && pod.Node() != cluster.NoNode && hasClaim(view, pod, node) {
					found.untold = append(found.untold, pod)
				}
			}
		}
		return found
	})
}

// hasClaim reports whether a pod on a node has a ResourceClaim, maybe one that the scheduler made for it.
func hasClaim(view *cluster.View, pod *cluster.Pod, node *cluster.Node) bool {
	return len(pod.Spec.ResourceClaims) > 0 || slices.ContainsFunc(pod.Requests, func(a cluster.Amount) bool {
		return ClassBehind(view, a.Name) != nil && node.Allocatable.Of(a.Name) == 0
	})
}

func (inv *Inventory) addHolding(found *holdings, object *manifest.Object) {
	claim, ok := object.Value.(*resourceapi.ResourceClaim)
	if !ok || claim.Status.Allocation == nil {
		return
	}
	h, shared := &Holding{}, object.Ref
	use := func(name string) {
		if pod := inv.view.Pod(claim.Namespace, name); pod == nil {
			h.Kept = h.Kept || !inv.listsAll() && !inv.view.HasFinished(claim.Namespace, name)
		} else if !slices.Contains(h.Users, pod) {
			h.Users = append(h.Users, pod)
		}
	}
	for _, consumer := range claim.Status.ReservedFor {
		if consumer.APIGroup == "" && consumer.Resource == "pods" {
			use(consumer.Name)
		} else {
			h.Kept = true
		}
	}
	if owner := metav1.GetControllerOfNoCopy(claim); owner != nil && owner.Kind == "Pod" {
		use(owner.Name)
	}
	names := func(pod *cluster.Pod) bool {
		return slices.ContainsFunc(pod.Spec.ResourceClaims, func(reference corev1.PodResourceClaim) bool {
			return reference.ResourceClaimName != nil && *reference.ResourceClaimName == claim.Name
		})
	}
	if len(h.Users) == 1 && !h.Kept && !names(h.Users[0]) {
		shared = manifest.Ref{}
	}
	h.Allocation = inv.newAllocation(shared, claim.Status.Allocation, cluster.NoNode)
	// The controller frees a claim when its last pod goes, and one that had none only when it is deleted.
	h.Kept = h.Kept || len(h.Users)+len(claim.Status.ReservedFor) == 0 && claim.DeletionTimestamp == nil
	if abandoned := len(h.Users) == 0 && !h.Kept; abandoned || h.Nodes.Exists() && h.Nodes.Empty() {
		// Its pods are gone, or their node is, and its controller is about to give the devices back.
		return
	}
	found.all = append(found.all, h)
	for _, pod := range h.Users {
		found.byPod[pod] = append(found.byPod[pod], h)
	}
}
