package capacity

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
)

// filling is how many further pods of an actor run, from one state.
type filling struct {
	// Some order places most, and every order least. Exact is true if both are the best figures that are true.
	most, least int
	exact       bool
	// anyOrder is true if no order of the pods does better than another, from any state.
	anyOrder bool
	limit    string
}

// filler adds an actor's further pods to a state.
type filler struct {
	*board
	actor *control.Actor
	// admitted is how many admission lets in.
	admitted int
	// hindered is set once a pod was given a node where it cannot start.
	hindered bool
}

// fill leaves the state as it is.
func (b *board) fill(a *control.Actor, work *int) filling {
	if p := stuckPod(a); p != nil {
		return filling{exact: true, limit: b.limitOf(p.Pod)}
	}
	unready := func(p *control.Pod) bool { return p.Phase == schedule.Unready }
	if a.Latest().Definition().Ordered && slices.ContainsFunc(a.Pods(), unready) {
		return filling{exact: true, limit: byUnreadyPod}
	}
	f := &filler{board: b, actor: a}
	admitted, quota := a.Scaling.Admitted(mostHeadroom)
	f.admitted = admitted
	mark := b.sim.Mark()
	result := filling{anyOrder: f.anyOrder()}
	result.most, result.limit = f.spreadOut()
	b.sim.Rollback(mark)
	*work -= result.most / 64
	if result.anyOrder = result.anyOrder && !f.hindered; result.anyOrder || admitted == 0 {
		result.least, result.exact = result.most, true
	} else if result.most <= mostPodsSearched {
		if ends, complete := f.everyOrder(0, 0, map[cluster.Digest][2]int{}, work); complete {
			result.least, result.most, result.exact = ends[0], ends[1], true
		}
	}
	if result.most == admitted {
		result.limit = map[bool]string{true: byQuota, false: byAdmission}[quota]
	}
	if result.most == mostHeadroom {
		result.limit = ""
	}
	return result
}

func (f *filler) next(placed int) *schedule.Pod {
	return f.sim.AddPod(f.actor.Scaling.Plan(placed), 0, schedule.Waiting)
}

// spreadOut goes round the nodes, giving each a pod while it takes one. It also names what the last pod fails.
func (f *filler) spreadOut() (placed int, limit string) {
	p := f.next(0)
	want := f.sim.Usage.Demand(p.Plan)
	nodes := p.Template.Allowed().AppendTo(nil)
	if p.Plain() {
		return f.countPlain(p, nodes, want)
	}
	var left []int64
	for moved := true; moved && placed < f.admitted; {
		moved = false
		nodes = slices.DeleteFunc(nodes, func(n cluster.NodeID) bool {
			if placed < f.admitted && f.place(p, n) {
				placed, moved = placed+1, true
				p = f.next(placed)
				return false
			}
			left = f.sim.Usage.Left(n, left[:0])
			return len(p.Claims) == 0 && timesIn(left, want) == 0
		})
	}
	if f.hindered {
		return placed, byAttaching
	}
	f.bindImmediate(p, cluster.NoNode)
	return placed, f.limitOf(p)
}

// countPlain needs no placing: a pod that only takes room goes wherever there is some.
func (f *filler) countPlain(p *schedule.Pod, nodes []cluster.NodeID, want []int64) (count int, limit string) {
	var left []int64
	ends := make([]int, len(want))
	for _, n := range nodes {
		left = f.sim.Usage.Left(n, left[:0])
		times := timesIn(left, want)
		count = min(count+int(times), f.admitted)
		for d, amount := range want {
			if amount > 0 && left[d]-times*amount < amount {
				ends[d]++
			}
		}
	}
	if len(nodes) == 0 {
		return 0, f.limitOf(p)
	}
	return count, string(f.sim.Usage.Dimensions()[slices.Index(ends, slices.Max(ends))].Resource)
}

// place puts a pod on a node if it would be scheduled there and start.
func (f *filler) place(p *schedule.Pod, n cluster.NodeID) bool {
	mark := f.sim.Mark()
	if f.bindImmediate(p, n); f.sim.Fits(p, n) {
		if bindings := p.BindingsOn(n); len(bindings) > 0 && f.bind(p, n, bindings[0]) {
			return true
		}
	}
	f.sim.Rollback(mark)
	return false
}

// bindImmediate gives the claims that do not wait for their pod a volume, one that a node reaches if it can.
func (f *filler) bindImmediate(p *schedule.Pod, n cluster.NodeID) {
	for _, c := range p.Claims {
		if volumes := f.immediateVolumes(c); len(volumes) > 0 {
			i := slices.IndexFunc(
				volumes,
				func(v *schedule.Volume) bool { return n != cluster.NoNode && v.Reach.Exists() && v.Reach.Has(n) },
			)
			f.sim.Bind(schedule.Binding{Claims: []*schedule.Claim{c}, Volumes: volumes[max(i, 0):][:1]})
		}
	}
}

// immediateVolumes creates a claim, and lists the volumes that it may get at once.
func (f *filler) immediateVolumes(c *schedule.Claim) []*schedule.Volume {
	if !c.Exists {
		f.sim.SetClaim(c, schedule.ClaimState{Exists: true, Volume: c.Volume, Attached: cluster.NoNode})
	}
	volumes, _ := c.ImmediateBindings()
	return volumes
}

// bind reports whether the pod starts.
func (f *filler) bind(p *schedule.Pod, n cluster.NodeID, binding schedule.Binding) bool {
	f.sim.Bind(binding)
	f.sim.Set(p, schedule.On(n, schedule.Ready))
	if len(p.Claims) > 0 && len(f.sim.Hindrances(p)) > 0 {
		f.hindered = true
		return false
	}
	for _, c := range p.Claims {
		if state := c.ClaimState; c.Shared && c.Exclusive() {
			state.Attached = n
			f.sim.SetClaim(c, state)
		}
	}
	return true
}

// everyOrder returns the fewest and the most pods that are placed in the end. Key stands for the choices so far.
func (f *filler) everyOrder(
	placed int,
	key cluster.Digest,
	memo map[cluster.Digest][2]int,
	work *int,
) (ends [2]int, complete bool) {
	if known, ok := memo[key]; ok {
		return known, true
	}
	if *work--; *work < 0 || placed == f.admitted {
		return [2]int{placed, placed}, *work >= 0
	}
	defer f.sim.Rollback(f.sim.Mark())
	ends, complete = [2]int{mostHeadroom, placed}, true
	p := f.next(placed)
	f.eachBinding(p, p.Claims, func(n cluster.NodeID, starts bool) {
		after := [2]int{placed, placed}
		if choice := cluster.Digest(0).Int(int(n)); starts && complete {
			for _, c := range p.Claims {
				choice = choice.Text(c.Volume.Name)
			}
			after, complete = f.everyOrder(placed+1, key+choice, memo, work)
		}
		ends = [2]int{min(ends[0], after[0]), max(ends[1], after[1])}
	})
	memo[key] = ends
	return ends, complete
}

// eachBinding visits each way in which a pod can fare, with it in effect. Unbound holds the claims yet to be looked at.
func (f *filler) eachBinding(p *schedule.Pod, unbound []*schedule.Claim, visit func(n cluster.NodeID, starts bool)) {
	try := func(step func()) {
		mark := f.sim.Mark()
		step()
		f.sim.Rollback(mark)
	}
	for i, c := range unbound {
		volumes := f.immediateVolumes(c)
		for _, v := range volumes {
			try(func() {
				f.sim.Bind(schedule.Binding{Claims: []*schedule.Claim{c}, Volumes: []*schedule.Volume{v}})
				f.eachBinding(p, unbound[i+1:], visit)
			})
		}
		if len(volumes) > 0 {
			return
		}
	}
	feasible := f.sim.Feasible(p)
	if feasible.Empty() {
		visit(cluster.NoNode, false)
	}
	for n := range feasible.All() {
		for _, binding := range p.BindingsOn(n) {
			try(func() { visit(n, f.bind(p, n, binding)) })
		}
	}
}

// anyOrder reports whether every order places as many further pods as any other. That is so
// where a pod closes only its own node, beside at most one rule that counts such pods by domain:
// each domain then has a limit of its own, or one that only rises as the others fill.
// A filter that it does not know makes it report false.
func (f *filler) anyOrder() bool {
	plan := f.actor.Scaling.Plan(f.actor.Scaling.Kept())
	t, byDomain := plan.Template, 0
	for filter := range plan.Filters() {
		switch bound := filter.Bound.(type) {
		case schedule.Amounts:
		case schedule.Exclusion:
			var topologies []*cluster.Topology
			for _, c := range bound.Counters {
				if c.Counts(t) && !c.Topology.PerNode() && !slices.Contains(topologies, c.Topology) {
					topologies, byDomain = append(topologies, c.Topology), byDomain+1
				}
			}
		case schedule.Skew:
			for _, c := range bound.Spreads {
				if c.Counts(t) {
					byDomain++
				}
			}
		case schedule.Attraction:
			if slices.ContainsFunc(bound.Counters, func(c *schedule.Counter) bool { return c.Counts(t) }) {
				return false
			}
		case schedule.Confinement:
			if f.actor.Scaling.Kept() > 0 || slices.ContainsFunc(plan.Claims, narrowsTheNext) {
				return false
			}
		default:
			return false
		}
	}
	return byDomain <= 1
}

// narrowsTheNext reports whether the volume that a claim gets can bear on where a further pod may go.
func narrowsTheNext(c *schedule.Claim) bool {
	anywhere := !slices.ContainsFunc(c.Outcomes(), func(v *schedule.Volume) bool { return v.Reach.Exists() })
	if c.Shared {
		return c.Contended() || !anywhere && (c.Volume == nil || c.Volume.Name == "")
	}
	return !c.Provisioned() || c.Immediate && !anywhere
}
