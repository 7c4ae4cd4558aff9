package control

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kube/schedule"
)

// statefulSet is the StatefulSet controller. A pod's slot is the index of its ordinal.
type statefulSet struct {
	sim *Simulation
	a   *Actor
	// podTemplates is by revision, and then by slot if a rule tells the pods apart.
	podTemplates [][]*podTemplate
	// claims is by slot.
	claims [][]*schedule.Claim
	// outgoing gives the claim that each takes the place of, where that is being deleted.
	outgoing map[*schedule.Claim]*schedule.Claim
	// ordinals are those of every release and running pod, in order.
	ordinals []int
	// spans is by release.
	spans   []span
	ordered bool
	// settled is a cell: the revision that pods below the partition keep.
	settled int32
	bySlot  []*Pod
}

// Pods beyond this many are planned like those before them, which bounds the
// cost of an absurd number of replicas. No search gets that far.
const mostSlots = 10_000

// span is the slots that a release wants, and how it updates them.
type span struct {
	first, end int
	pace
	// byCount is true where a rolling update has no parameters: as many pods stay old as are old.
	byCount bool
}

func (b *builder) newStatefulSet(a *Actor) *statefulSet {
	sim := b.sim
	s := &statefulSet{sim: sim, a: a, ordinals: a.ordinals(), ordered: a.Latest().Definition().Ordered}
	s.settled = int32(cmp.Or(a.settled, a.Revisions[0]).Number)
	for _, release := range a.releases {
		s.spans = append(s.spans, s.spanOf(release))
	}
	slots := len(s.ordinals)
	if s.ordered && slots > 1 && (len(a.claimTemplates()) > 0 || slices.ContainsFunc(a.Running, staysUnready)) {
		s.ordered = sim.Facts.Holds(fact.Fact{
			Object: a.Latest().Object,
			Field:  "spec.podManagementPolicy",
			Says:   fact.Saying("OrderedReady starts each pod only after the one before it runs"),
		})
	}
	s.addPodTemplates(slots, b.mentionsOrdinals(a))
	s.addClaims(slots)
	s.bySlot = make([]*Pod, slots)
	for i, pod := range a.Running {
		if slot := s.slotOf(pod); slot >= 0 {
			usual := s.podTemplate(a.revisionOf[i].Number, slot)
			sim.templates.meet(a, pod, usual, s.heldClaims(slot), slot, cluster.NoNode)
		}
	}
	return s
}

func (s *statefulSet) spanOf(release *Release) span {
	first, _ := slices.BinarySearch(s.ordinals, release.Definition().FirstOrdinal)
	wanted := span{
		first: first,
		end:   first + min(int(release.Replicas), mostSlots),
		pace:  paceOf(release, release.Replicas),
	}
	if set, ok := release.merged().Value.(*appsv1.StatefulSet); ok {
		wanted.byCount = !wanted.onDelete && set.Spec.UpdateStrategy.RollingUpdate == nil
	}
	return wanted
}

func (s *statefulSet) slotOf(pod *cluster.Pod) int {
	if slot, ok := slices.BinarySearch(s.ordinals, s.a.ordinalOf(pod)); ok {
		return slot
	}
	return -1
}

func (s *statefulSet) podName(slot int) string {
	if s.a.madePods() != nil {
		return s.madePodName(slot)
	}
	return s.a.Name + "-" + strconv.Itoa(s.ordinals[slot])
}

func (s *statefulSet) addPodTemplates(slots int, perSlot bool) {
	for _, revision := range s.a.revisions() {
		if !perSlot {
			s.podTemplates = append(s.podTemplates, []*podTemplate{s.sim.templates.add(s.a, revision, nil)})
			continue
		}
		podTemplates := make([]*podTemplate, slots)
		for slot := range podTemplates {
			podTemplates[slot] = s.sim.templates.add(s.a, revision, s.ownLabels(slot))
		}
		s.podTemplates = append(s.podTemplates, podTemplates)
	}
}

func (s *statefulSet) podTemplate(revision, slot int) *podTemplate {
	podTemplates := s.podTemplates[revision-s.a.Revisions[0].Number]
	return podTemplates[min(slot, len(podTemplates)-1)]
}

// addClaims finds each pod's kept claims, or prepares new ones.
func (s *statefulSet) addClaims(slots int) {
	sim, object, templates := s.sim, s.a.Latest().Object, s.a.claimTemplates()
	s.claims, s.outgoing = make([][]*schedule.Claim, slots), map[*schedule.Claim]*schedule.Claim{}
	for i := range templates {
		path := fmt.Sprintf("spec.volumeClaimTemplates[%d]", i)
		if !sim.Facts.Holds(
			fact.Fact{Object: object, Field: path, Storage: true, Says: fact.Saying("each pod keeps a volume of its own")},
		) {
			continue
		}
		var request *schedule.Request
		template := func() *schedule.Request {
			if request == nil {
				request = sim.Storage.NewRequest(schedule.ClaimSource{Claim: &templates[i], Object: object, Path: path + "."})
			}
			return request
		}
		for slot := range slots {
			if name := s.claimName(templates[i].Name, slot); !sim.templates.leftOut(s.a.Namespace, name) {
				claim := sim.Storage.ClaimNamed(s.a.Namespace, name, template)
				if deleted := claim; s.goesWithItsPod(deleted) {
					claim = sim.Storage.Successor(deleted, template())
					s.outgoing[claim] = deleted
				}
				claim.Tag = sim.tag(s.a, slot)
				s.claims[slot] = append(s.claims[slot], claim)
			}
		}
	}
}

// goesWithItsPod reports whether a claim is being deleted, and waits only for its own pod. It is then made anew.
func (s *statefulSet) goesWithItsPod(c *schedule.Claim) bool {
	other := func(pod *cluster.Pod) bool { return unscheduled(pod) || !slices.Contains(s.a.Running, pod) }
	return c.Exists && c.Source.Claim != nil && c.Source.Claim.DeletionTimestamp != nil &&
		!slices.ContainsFunc(s.sim.View.PodsUsing(c.Namespace, c.Name), other)
}

// heldClaims returns the claims of the pod that is in a slot at the start.
func (s *statefulSet) heldClaims(slot int) []*schedule.Claim {
	if len(s.outgoing) == 0 {
		return s.claims[slot]
	}
	var claims []*schedule.Claim
	for _, c := range s.claims[slot] {
		claims = append(claims, cmp.Or(s.outgoing[c], c))
	}
	return claims
}

func (s *statefulSet) plans() []schedule.Plan {
	var plans []schedule.Plan
	for _, revision := range s.a.revisions() {
		for slot, claims := range s.claims {
			if slot == 0 || len(claims) > 0 || len(s.podTemplates[0]) > 1 {
				plans = append(plans, s.podTemplate(revision.Number, slot).plan(claims, "", cluster.NoNode))
			}
		}
	}
	return plans
}

func (s *statefulSet) adopt() {}

// slots returns the pod in each slot, or nil. The result is good until the next call.
func (s *statefulSet) slots() []*Pod {
	clear(s.bySlot)
	for _, p := range s.a.Pods() {
		if p.Phase != schedule.Gone {
			s.bySlot[p.slot] = p
		}
	}
	return s.bySlot
}

func (s *statefulSet) span() span { return s.spans[s.a.released-1] }

// wanted returns the first slot that is to have a pod, and the one after the last.
func (s *statefulSet) wanted() (first, end int) { return s.span().first, s.span().end }

func ready(p *Pod) bool { return p != nil && p.Phase == schedule.Ready }

// outdated reports whether a pod is yet to be told to stop for an update.
func (s *statefulSet) outdated(p *Pod) bool {
	return p != nil && p.Active() && p.podTemplate.revision.Number != s.a.release().Revision.Number
}

// sync ends an update once every pod has the new revision and is ready.
func (s *statefulSet) sync() {
	current := s.a.release().Revision.Number
	if int(s.settled) == current || s.span().onDelete && !s.sim.View.Has(cluster.OnDeleteSettles) {
		return
	}
	first, end := s.wanted()
	if !slices.ContainsFunc(s.slots()[first:end], func(p *Pod) bool { return !ready(p) || s.outdated(p) }) {
		s.sim.SetCell(&s.settled, int32(current))
	}
}

// revisionFor returns the revision that a new pod in this slot gets.
func (s *statefulSet) revisionFor(slot int) int {
	span, current := s.span(), s.a.release().Revision.Number
	kept := int(span.partition)
	if span.byCount && int(s.settled) != current {
		for _, p := range s.a.Pods() {
			if p.Active() && p.podTemplate.revision.Number == int(s.settled) {
				kept++
			}
		}
	}
	if slot-span.first < kept {
		return int(s.settled)
	}
	return current
}

func (s *statefulSet) creations() []creation {
	var creations []creation
	slots := s.slots()
	for slot, end := s.wanted(); slot < end; slot++ {
		if slots[slot] == nil {
			creations = append(creations, creation{
				actor: s.a, podTemplate: s.podTemplate(s.revisionFor(slot), slot), count: 1, own: s.claims[slot],
				slot: slot, pin: cluster.NoNode, tag: s.sim.tag(s.a, slot), name: s.podName(slot),
			})
		}
		if s.ordered && !ready(slots[slot]) {
			break
		}
	}
	return creations
}

// moves deletes the pods beyond the replicas, and then updates.
func (s *statefulSet) moves(add func(Move)) {
	slots := s.slots()
	first, end := s.wanted()
	// A pass makes the missing pods first, in parallel too, and ends if one is refused.
	if slices.ContainsFunc(slots[first:end], func(p *Pod) bool { return p == nil || s.ordered && !ready(p) }) {
		return
	}
	condemned := slices.DeleteFunc(slices.Concat(slots[:first], slots[end:]), func(p *Pod) bool { return p == nil })
	if s.ordered && len(condemned) > 0 {
		// The highest goes first. If it is not ready, it waits for every lower one to be.
		last := condemned[len(condemned)-1]
		firstUnready := slices.IndexFunc(condemned, func(p *Pod) bool { return !ready(p) })
		if last.Active() && (ready(last) || condemned[firstUnready] == last) {
			add(Move{kind: remove, pods: []*Pod{last}})
		}
		return
	}
	for _, p := range slices.Backward(condemned) {
		if p.Active() {
			add(Move{kind: remove, pods: []*Pod{p}})
		}
	}
	if s.span().onDelete {
		return
	}
	next := s.nextInTurn
	if s.sim.View.Has(cluster.StatefulSetMaxUnavailable) {
		next = s.nextWithinLimit
	}
	if pods := next(slots[first:end]); len(pods) > 0 {
		add(Move{kind: remove, pods: pods})
	}
}

// nextInTurn picks the highest pod to update, once all above it are ready.
func (s *statefulSet) nextInTurn(pods []*Pod) []*Pod {
	for _, p := range slices.Backward(pods[min(int(s.span().partition), len(pods)):]) {
		if s.outdated(p) {
			return []*Pod{p}
		}
		if !ready(p) {
			break
		}
	}
	return nil
}

// nextWithinLimit picks the pods to update that are not ready anyway, and from the
// highest down as many others as leave at most maxUnavailable not ready.
func (s *statefulSet) nextWithinLimit(pods []*Pod) []*Pod {
	span := s.span()
	left := span.unavailable
	for _, p := range pods {
		if !ready(p) {
			left--
		}
	}
	var next []*Pod
	for _, p := range slices.Backward(pods[min(int(span.partition), len(pods)):]) {
		if s.outdated(p) && (!ready(p) || left > 0) {
			if next = append(next, p); ready(p) {
				left--
			}
		}
	}
	return next
}

// countMissing adds to a verdict the pods that the controller does not try to make.
func (s *statefulSet) countMissing(v *Verdict) {
	slots := s.slots()
	first, end := s.wanted()
	missing, blocker := v.Desired-(end-first), slices.IndexFunc(slots[first:end], func(p *Pod) bool { return !ready(p) })
	for _, p := range slots[first:end] {
		if p == nil || !p.Active() {
			missing++
		}
	}
	if !s.ordered || blocker < 0 || !v.Runs() || slots[first+blocker] == nil ||
		slots[first+blocker].Phase != schedule.Unready {
		v.Uncreated = max(missing-v.Rejected, 0)
		return
	}
	// A pod that was never made is the deploy's finding. A later scenario answers for those that it took away.
	options := s.sim.options
	later := options.Drains || options.Loses || options.RollsOut || s.sim.restarting == 1
	for slot := first; slot < end; slot++ {
		if slots[slot] == nil && (!later || slices.ContainsFunc(s.a.Pods(), func(p *Pod) bool { return p.slot == slot })) {
			v.HeldBack, v.Unready = v.HeldBack+1, slots[first+blocker].Name
		}
	}
}

func (s *statefulSet) digest() cluster.Digest { return cluster.Digest(s.settled) }
