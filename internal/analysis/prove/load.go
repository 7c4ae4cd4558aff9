package prove

import (
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// Load is pods outside the state that look for nodes at the same time. All
// that they can do to the state's pods is take their room. It is not changed once made.
type Load struct {
	// Identity is equal for equal loads on one cluster.
	Identity cluster.Digest
	Groups   []Group
	// Spared, if it exists, holds nodes that the load never goes to.
	Spared cluster.NodeSet
	// Preemptions is nil where no pod is preempted.
	Preemptions *Preemptions
	// inTransit is true if victims may still be terminating.
	inTransit bool
	// floor, if it is set, is a priority below which no pod holds any resource.
	floor *int32
}

// Group is some of the pods of a Load.
type Group struct {
	Pods int64
	// Each bounds what one pod asks for, and Volumes how many it brings.
	Each    cluster.Resources
	Volumes int64
	// Total, if it is not nil, bounds what they ask for together.
	Total cluster.Resources
	// On, if it exists, holds the only nodes that they may take.
	On cluster.NodeSet
	// Daemon is true if every node gets Pods of them.
	Daemon bool
	// Priority is the highest among them.
	Priority int32
	// Freed is what a victim gives back, which may be less than its replacement asks for.
	Freed cluster.Resources
	// From holds the nodes on which victims run now.
	From cluster.NodeSet
}

// NewLoad returns nil where nothing moves.
func NewLoad(groups []Group, spared cluster.NodeSet, preemptions *Preemptions) *Load {
	if len(groups) == 0 && preemptions == nil {
		return nil
	}
	l := &Load{Groups: groups, Spared: spared, Preemptions: preemptions, Identity: spared.Digest()}
	for _, g := range groups {
		l.Identity = l.Identity.And(g.Each.Digest()).And(g.Total.Digest()).And(g.On.Digest())
		l.Identity = l.Identity.With(uint64(g.Pods)).With(uint64(g.Volumes)).Flag(g.Daemon).Int(int(g.Priority))
	}
	if preemptions != nil {
		l.Identity = l.Identity.And(preemptions.identity)
	}
	return l
}

// Above returns the load as a pod sees it that preempts all pods below its priority.
func (l *Load) Above(priority int32) *Load {
	var seen Load
	if l != nil {
		seen = *l
	}
	seen.Identity, seen.floor = seen.Identity.Text("above").Int(int(priority)), &priority
	return &seen
}

// InTransit returns the load as it can be before all has settled: a victim that
// terminates still holds its room while its replacement takes more.
func (l *Load) InTransit() *Load {
	if l == nil || l.Preemptions == nil {
		return l
	}
	early := *l
	early.Identity, early.inTransit = l.Identity.Text("in transit"), true
	return &early
}

// Onto returns the load as it bears on a pod that may use some nodes. One that tolerates
// a cordon can stay on the spared nodes, and so can whatever went there before.
func (l *Load) Onto(nodes cluster.NodeSet) *Load {
	if l == nil || !l.Spared.Exists() || !nodes.Meets(l.Spared) {
		return l
	}
	anywhere := *l
	anywhere.Identity, anywhere.Spared = l.Identity.Text("anywhere"), cluster.NodeSet{}
	return &anywhere
}

// withoutCrowded returns a new set of the nodes but for a smaller part, to which an eighth
// of the pods that may come are held. It is zero if there is no such part.
func (l *Load) withoutCrowded(nodes cluster.NodeSet) cluster.NodeSet {
	if l == nil {
		return cluster.NodeSet{}
	}
	var all, held int64
	rest := nodes
	for _, g := range l.Groups {
		if !g.On.Exists() || !g.On.Meets(nodes) {
			continue
		}
		if all += g.Pods; nodes.Within(g.On) {
			continue
		}
		switch shared := rest.LenAmong(g.On); {
		case shared == 0:
			held += g.Pods
		case rest.Len()-shared >= max(nodes.Len()/2, 1):
			rest, held = rest.Without(g.On), held+g.Pods
		}
	}
	if held == 0 || held < all/8 {
		return cluster.NodeSet{}
	}
	return rest
}

// amounts gives one pod of a group, and all of them, by dimension. It reports false if they take nothing of the nodes.
func (l *Load) amounts(
	g *Group,
	dimensions []*schedule.Dimension,
	nodes cluster.NodeSet,
) (each, total vector, ok bool) {
	yields := l.floor != nil && g.Priority < *l.floor
	if yields && g.Volumes == 0 || g.Pods <= 0 || g.On.Exists() && !g.On.Meets(nodes) {
		return nil, nil, false
	}
	both := make(vector, 2*len(dimensions))
	each, total = both[:len(dimensions)], both[len(dimensions):]
	for i, d := range dimensions {
		switch {
		case d.Resource == "":
			each[i] = g.Volumes
		case !yields:
			each[i] = g.Each.Of(d.Resource)
		}
		if total[i] = times(each[i], g.Pods); g.Total != nil && d.Resource != "" {
			total[i] = min(total[i], g.Total.Of(d.Resource))
		}
		ok = ok || each[i] > 0
	}
	return each, total, ok
}

// vector holds an amount for each of some dimensions.
type vector = []int64

func times(amount, count int64) int64 {
	if count > 0 && amount > cluster.Unlimited/count {
		return cluster.Unlimited
	}
	return amount * count
}
