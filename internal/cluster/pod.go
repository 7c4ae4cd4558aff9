package cluster

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kinds"
)

// Pod is a pod of the cluster. One that has finished is found only through FinishedIn.
type Pod struct {
	*corev1.Pod
	Object   *manifest.Object
	Requests Resources
	Weight   Weight
	Ports    []Port
	// Claims names the pod's claims, those of ephemeral volumes included.
	Claims []string
	// Volumes counts those and its inline disks.
	Volumes int
	// Controller is the pod's direct owner, or the pod itself.
	Controller manifest.Ref

	terms []*HeldTerm

	// The rest is asked of every pod of a zone or a namespace. In the object, each would miss the processor's cache.
	node *Node
	// family is the digest of Controller, class that of the PriorityClass's name, and labels that of all labels.
	sort, family, class, labels Digest
	// age orders pods by when they were made, and then by chance.
	age                                            int64
	priority                                       int32
	hasPriority, mirror, stays, displaced, spreads bool
}

// NewPod works out what a pod holds. Like may be nil, or a pod that is likely to ask for the same.
func (c *Cluster) NewPod(object *manifest.Object, source *corev1.Pod, like *Pod) *Pod {
	pod := &Pod{Pod: source, Object: object, Ports: c.Ports(&source.Spec), Controller: object.Ref}
	if like != nil && asksAlike(source, like.Pod) {
		pod.Requests, pod.Weight = like.Requests, like.Weight
	} else {
		pod.Requests, pod.Weight = Requests(source)
	}
	_, pod.mirror = source.Annotations[corev1.MirrorPodAnnotationKey]
	if owner := metav1.GetControllerOfNoCopy(source); owner != nil && !pod.Mirror() {
		pod.Controller = manifest.Ref{Kind: owner.Kind, Namespace: source.Namespace, Name: owner.Name}
	}
	for i := range source.Spec.Volumes {
		if claim, ok := ClaimName(source.Name, &source.Spec.Volumes[i]); ok {
			pod.Claims = append(pod.Claims, claim)
		}
	}
	pod.Volumes = len(pod.Claims) + InlineDisks(&source.Spec)
	pod.priority, pod.hasPriority = ptr.Deref(pod.Spec.Priority, 0), pod.Spec.Priority != nil
	pod.stays = pod.mirror || kinds.Named(pod.Controller.Kind).Controller.PerNode()
	pod.sort, pod.displaced = sortOf(pod), !pod.Stays() && pod.Controller != object.Ref
	pod.family = Digest(0).Text(pod.Controller.Kind).Text(pod.Controller.Namespace).Text(pod.Controller.Name)
	for key, value := range source.Labels {
		pod.labels += Digest(0).Text(key).Text(value)
	}
	const tieBits = 24
	pod.age = source.CreationTimestamp.Unix()<<tieBits | int64(Digest(0).Text(source.Name)>>(64-tieBits))
	pod.class = Digest(0).Text(source.Spec.PriorityClassName)
	pod.spreads = len(source.Spec.TopologySpreadConstraints) > 0
	return pod
}

// Family is equal for the pods of one controller.
func (p *Pod) Family() Digest { return p.family }

// SharesClass reports whether two pods name the same PriorityClass.
func (p *Pod) SharesClass(other *Pod) bool { return p.class == other.class }

// Newest returns the pod that was made last. Their order makes no difference.
func Newest(pods []*Pod) *Pod {
	return slices.MaxFunc(pods, func(a, b *Pod) int {
		if a.age != b.age {
			return cmp.Compare(a.age, b.age)
		}
		return cmp.Compare(a.Name, b.Name)
	})
}

// Twin reports whether two pods have nodes, and are of one sort with the same labels.
func (p *Pod) Twin(other *Pod) bool {
	return p.node != nil && other.node != nil && p.sort == other.sort && p.labels == other.labels
}

// Spreads reports whether the pod has a topology spread constraint.
func (p *Pod) Spreads() bool { return p.spreads }

// ClaimName returns the claim behind one of a pod's volumes, if it has one.
func ClaimName(pod string, volume *corev1.Volume) (string, bool) {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName, true
	case volume.Ephemeral != nil:
		return pod + "-" + volume.Name, true
	}
	return "", false
}

// Node returns the pod's node, or NoNode if it has none or that is not registered.
func (p *Pod) Node() NodeID {
	if p.node == nil || p.node.Object == nil {
		return NoNode
	}
	return p.node.ID
}

// leastPriority is the least there is for a pod that states none, as its class may change.
func (p *Pod) leastPriority() int32 {
	switch {
	case p.mirror:
		return math.MaxInt32
	case !p.hasPriority:
		return math.MinInt32
	}
	return p.priority
}

// Terminating reports whether the pod has been told to stop.
func (p *Pod) Terminating() bool { return p.DeletionTimestamp != nil }

// Mirror reports whether the pod stands for a kubelet's static pod.
func (p *Pod) Mirror() bool { return p.mirror }

// Stays reports whether the pod belongs to its node, so that a drain leaves
// it and no replacement goes elsewhere.
func (p *Pod) Stays() bool { return p.stays }

// Ready reports whether the pod serves. One that is written with a node and no
// conditions is taken to.
func (p *Pod) Ready() bool {
	for _, condition := range p.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return p.Spec.NodeName != "" && p.Status.Phase != corev1.PodPending
}

type label struct{ namespace, key, value string }

// podIndex finds pods without a scan.
type podIndex struct {
	byName       map[types.NamespacedName]*Pod
	byNamespace  map[string][]*Pod
	byLabel      map[label][]*Pod
	byController map[manifest.Ref][]*Pod
	// controllers lists the keys of byController, by namespace.
	controllers map[string][]manifest.Ref
	byClaim     map[types.NamespacedName][]*Pod
	bySocket    map[Socket][]*Pod
	unscheduled []*Pod
	terminating map[*Pod]bool
	// finished is by namespace and name.
	finished map[string]map[string]*Pod
	terms    termIndex
	// bySort holds the displaceable pods.
	bySort map[Digest][]*Pod
	// largest and mostVolumes bound every displaceable pod that there has been, and heaviest
	// those of any one node together.
	largest, heaviest Resources
	mostVolumes       int64
}

func newPodIndex(size int) *podIndex {
	return &podIndex{
		byName:       make(map[types.NamespacedName]*Pod, size),
		byNamespace:  map[string][]*Pod{},
		byLabel:      map[label][]*Pod{},
		byController: map[manifest.Ref][]*Pod{},
		controllers:  map[string][]manifest.Ref{},
		byClaim:      map[types.NamespacedName][]*Pod{},
		terminating:  map[*Pod]bool{},
		finished:     map[string]map[string]*Pod{},
		bySocket:     map[Socket][]*Pod{},
		bySort:       map[Digest][]*Pod{},
		terms: termIndex{
			byDigest: map[Digest]*HeldTerm{},
			byAnchor: map[label][]*HeldTerm{},
			byKey:    map[string][]*HeldTerm{},
		},
	}
}

func (c *Cluster) addPod(pod *Pod) {
	if finished(pod.Pod) {
		c.pods.addFinished(pod)
		return
	}
	if !c.Has(SidecarsWeigh) && len(pod.Spec.InitContainers) > 0 {
		pod.Weight = weightWithoutSidecars(pod.Pod)
	}
	x := c.pods
	x.byName[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = pod
	if pod.Terminating() {
		x.terminating[pod] = true
	}
	c.indexForRules(x, pod)
	c.forgetImposedOn(pod)
	if file(x.byController, pod.Controller, pod); len(x.byController[pod.Controller]) == 1 {
		file(x.controllers, pod.Namespace, pod.Controller)
	}
	for _, claim := range pod.Claims {
		file(x.byClaim, types.NamespacedName{Namespace: pod.Namespace, Name: claim}, pod)
	}
	if pod.Displaced() {
		file(x.bySort, pod.sort, pod)
		x.largest, x.mostVolumes = x.largest.Raise(pod.Requests), max(x.mostVolumes, int64(pod.Volumes))
	}
	if pod.Spec.NodeName == "" {
		x.unscheduled = append(x.unscheduled, pod)
		return
	}
	pod.node = c.slot(pod.Spec.NodeName)
	pod.node.Pods = append(pod.node.Pods, pod)
	pod.node.count(pod, 1)
	x.heaviest = x.heaviest.Raise(pod.node.Movable)
	c.refresh(pod.node)
}

// indexForRules files a pod where the placement rules of other pods look for it.
func (c *Cluster) indexForRules(x *podIndex, pod *Pod) {
	file(x.byNamespace, pod.Namespace, pod)
	for key, value := range pod.Labels {
		file(x.byLabel, label{pod.Namespace, key, value}, pod)
	}
	for _, port := range pod.Ports {
		file(x.bySocket, port.Socket, pod)
	}
	x.terms.add(pod, c.Terms(pod.Namespace, pod.Labels, pod.Spec.Affinity))
}

func (c *Cluster) removePod(namespace, name string) {
	x := c.pods
	key := types.NamespacedName{Namespace: namespace, Name: name}
	pod := x.byName[key]
	if pod == nil {
		x.removeFinished(namespace, name)
		return
	}
	delete(x.byName, key)
	delete(x.terminating, pod)
	unfile(x.byNamespace, namespace, pod)
	if unfile(x.byController, pod.Controller, pod); x.byController[pod.Controller] == nil {
		unfile(x.controllers, namespace, pod.Controller)
	}
	for key, value := range pod.Labels {
		unfile(x.byLabel, label{namespace, key, value}, pod)
	}
	for _, claim := range pod.Claims {
		unfile(x.byClaim, types.NamespacedName{Namespace: namespace, Name: claim}, pod)
	}
	for _, port := range pod.Ports {
		unfile(x.bySocket, port.Socket, pod)
	}
	unfile(x.bySort, pod.sort, pod)
	c.forgetImposedOn(pod)
	x.terms.remove(pod)
	if pod.node == nil {
		x.unscheduled = without(x.unscheduled, pod)
		return
	}
	pod.node.Pods = without(pod.node.Pods, pod)
	pod.node.count(pod, -1)
	c.refresh(pod.node)
	c.release(pod.node)
}

func file[K comparable, V any](index map[K][]V, key K, value V) {
	index[key] = append(index[key], value)
}

func unfile[K, V comparable](index map[K][]V, key K, value V) {
	if rest := without(index[key], value); len(rest) > 0 {
		index[key] = rest
	} else {
		delete(index, key)
	}
}

func without[V comparable](list []V, value V) []V {
	if i := slices.Index(list, value); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}

// Pod returns the pod of this name, or nil.
func (c *Cluster) Pod(namespace, name string) *Pod {
	return c.pods.byName[types.NamespacedName{Namespace: namespace, Name: name}]
}

// PodsIn lists the pods of a namespace.
func (c *Cluster) PodsIn(namespace string) []*Pod { return c.pods.byNamespace[namespace] }

// ControllersIn lists the direct owners of the pods of a namespace, in no order.
func (c *Cluster) ControllersIn(namespace string) []manifest.Ref {
	return c.pods.controllers[namespace]
}

// PodsOf lists the pods that an object controls directly.
func (c *Cluster) PodsOf(controller manifest.Ref) []*Pod { return c.pods.byController[controller] }

// PodsUsing lists the pods that mount a claim.
func (c *Cluster) PodsUsing(namespace, claim string) []*Pod {
	return c.pods.byClaim[types.NamespacedName{Namespace: namespace, Name: claim}]
}

// Unscheduled lists the pods that have no node.
func (c *Cluster) Unscheduled() []*Pod { return c.pods.unscheduled }

// PodsClashing lists the pods that hold one of these ports.
func (c *Cluster) PodsClashing(ports []Port) []*Pod {
	var pods []*Pod
	for i, port := range ports {
		for _, x := range c.podIndexes() {
			for _, pod := range x.bySocket[port.Socket] {
				if Clash(ports[i:i+1], pod.Ports) && !Clash(ports[:i], pod.Ports) {
					pods = append(pods, pod)
				}
			}
		}
	}
	return pods
}

// PodsMatching lists the pods of a namespace that a selector matches.
func (c *Cluster) PodsMatching(namespace string, selector *Selector) []*Pod {
	if selector == nil {
		return nil
	}
	var pods []*Pod
	for _, x := range c.podIndexes() {
		pods = x.appendMatching(pods, namespace, selector)
	}
	return pods
}

func (x *podIndex) appendMatching(pods []*Pod, namespace string, selector *Selector) []*Pod {
	candidates := x.byNamespace[namespace]
	for _, requirement := range selector.requirements {
		if requirement.Operator == metav1.LabelSelectorOpIn && len(requirement.Values) == 1 {
			if fewer := x.byLabel[label{namespace, requirement.Key, requirement.Values[0]}]; len(fewer) < len(candidates) {
				candidates = fewer
			}
		}
	}
	for _, pod := range candidates {
		if selector.Matches(pod.Labels) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// PodCount returns the number of pods that have not finished.
func (c *Cluster) PodCount() int { return len(c.pods.byName) }
