package explore

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/control"
	"github.com/berth/berth/internal/schedule"
	"github.com/berth/berth/report"
)

// With more workloads under way than this, all plays share one load that counts
// the cast's pods too. That can only make a proof fail.
const mostCountedApart = 64

// loadOn returns the pods outside the cast that look for nodes while a target
// is out, or nil if there are none. The zero target stands for any one node, or for none.
func (p *play) loadOn(t target) *schedule.Load {
	if p.everyone {
		return nil
	}
	if p.outageOnly {
		t = target{}
	}
	deploying := p.deploying
	key := t.nodes.Digest().Flag(p.displaces()).Flag(p.Scenario == report.Upgrade)
	if len(deploying) <= mostCountedApart {
		deploying = slices.DeleteFunc(slices.Clone(deploying), func(w *control.Workload) bool { return slices.Contains(p.cast, w) })
		for _, w := range deploying {
			key = key.Text(w.String())
		}
	}
	return p.loads.Get(key, func() *schedule.Load {
		load := &schedule.Load{Spared: t.nodes, Groups: p.displacedBy(t)}
		for _, w := range deploying {
			load.Groups = append(load.Groups, p.groupOf(w))
		}
		for _, group := range load.Groups {
			load.Identity = load.Identity.And(group.Each.Digest()).And(group.Total.Digest()).And(group.On.Digest()).
				With(uint64(group.Pods)).With(uint64(group.Volumes)).Flag(group.Daemon)
		}
		if load.Identity = load.Identity.And(t.nodes.Digest()); len(load.Groups) == 0 {
			return nil
		}
		return load
	})
}

// groupOf bounds the pods that a workload under way has yet to place.
func (e *Explorer) groupOf(w *control.Workload) schedule.Group {
	group := schedule.Group{Pods: int64(w.Peak(false)), Volumes: int64(w.Claims()), On: e.view.NoNodes(), Daemon: w.Manager == control.DaemonSet}
	for _, revision := range w.Revisions {
		group.Each = group.Each.Raise(e.Catalog.Blueprint(revision).Requests)
		group.On.Join(e.Catalog.Eligible(revision))
	}
	switch {
	case group.Daemon && w.Updates():
		group.Pods = 2
	case group.Daemon:
		group.Pods = 1
	case !w.Updates():
		for _, pod := range w.Running {
			if pod.Node() != cluster.NoNode && !pod.Terminating() {
				group.Pods--
			}
		}
	}
	return group
}

func (p *play) displacedBy(t target) []schedule.Group {
	if !p.displaces() {
		return nil
	}
	nodes := t.nodes
	if p.Scenario == report.Upgrade && p.replaces() {
		nodes = p.targeted
	}
	if !nodes.Exists() {
		total, each, volumes := p.view.Heaviest()
		if pods := total.Of(corev1.ResourcePods); pods > 0 {
			return slices.Repeat([]schedule.Group{{Pods: pods, Each: each, Total: total, Volumes: volumes}}, p.atOnce())
		}
		return nil
	}
	var groups []schedule.Group
	for _, batch := range p.view.DisplacedFrom(nodes) {
		spec := batch.Sample.Spec
		spec.NodeName = ""
		groups = append(groups, schedule.Group{
			Pods: batch.Pods, Each: batch.Sample.Requests, Volumes: int64(len(batch.Sample.Claims)),
			On: schedule.EligibleFor(p.view, schedule.Blueprint{Spec: &spec}),
		})
	}
	return groups
}

// Shortage is a lack of room that does not depend on where pods go: the pods
// of a lost zone ask for more than the nodes that they may use have free.
type Shortage struct {
	Resource corev1.ResourceName
	// Node is one of those nodes.
	Node        *cluster.Node
	Asked, Free cluster.Amount
}

// String is the same for every workload that a target's loss leaves short.
func (s *Shortage) String() string {
	return fmt.Sprintf("the displaced pods ask for %s %s, and the nodes that they may use have %s free", s.Asked, s.Resource, s.Free)
}

// shortage returns the outcome for a workload that has pods on a target and
// shares the nodes that are left with more pods than they can hold. Who is
// left out depends on the order, so it is only ever "sometimes".
func (p *play) shortage(t target) (Outcome, bool) {
	w := p.Workload
	displaced := 0
	for _, pod := range w.Running {
		if pod.Node() != cluster.NoNode && t.nodes.Has(pod.Node()) {
			displaced++
		}
	}
	left := p.Catalog.Eligible(w.Latest().Revision).Drop(t.nodes)
	if p.Grows && !left.Within(p.view.Registered()) {
		return Outcome{}, false
	}
	load := p.loadOn(t)
	if displaced == 0 || load == nil || left.Empty() || !w.Moves() {
		return Outcome{}, false
	}
	short := p.shortages.Get(load.Identity.And(left.Digest()), func() *Shortage { return p.shortageOn(left, t, load) })
	if short == nil || p.Catalog.Blueprint(w.Latest().Revision).Requests.Of(short.Resource) == 0 {
		return Outcome{}, false
	}
	step := report.Step{Action: report.Lose, Node: t.name}
	switch p.Scenario {
	case report.ZoneLoss:
		step.Node, step.Zone = "", t.name
	case report.Drain:
		step.Action = report.Cordon
	}
	verdict := control.Verdict{Desired: int(w.Latest().Replicas), Unscheduled: displaced}
	return Outcome{
		Effect: report.Pending, When: report.Sometimes, Likely: true, Starves: true, Fixed: true, Targets: []string{t.name}, Shortage: short,
		Witness: Witness{Target: t.name, Steps: []report.Step{step}, Verdict: verdict},
	}, true
}

func (p *play) shortageOn(left cluster.NodeSet, t target, load *schedule.Load) *Shortage {
	var asked cluster.Resources
	for _, group := range load.Groups {
		if group.On.Exists() && !group.Daemon {
			if on := group.On.Clone().Drop(t.nodes); !on.Empty() && on.Within(left) {
				asked = asked.Add(group.Each, group.Pods)
			}
		}
	}
	for _, amount := range asked {
		free := cluster.Amount{Name: amount.Name}
		for n := range left.All() {
			free.Value = min(free.Value+max(p.view.Free(amount.Name)[n], 0), cluster.Unlimited)
		}
		if amount.Value > free.Value {
			return &Shortage{amount.Name, p.view.Nodes[left.First()], amount, free}
		}
	}
	return nil
}
