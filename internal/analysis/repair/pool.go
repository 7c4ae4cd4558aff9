package repair

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/explain"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kube/control"
)

// pool is the nodes that some workloads may use, and what those workloads lack there.
type pool struct {
	set  cluster.NodeSet
	name string
	// nodes and zones are in order of name. A node without a zone is in the zone "".
	nodes []*cluster.Node
	zones []string
	// largest is what added nodes are like, and models gives them their labels in each zone.
	largest *cluster.Node
	models  map[string]*cluster.Node
	demands []demand
}

// demand is the pods that one drain or loss sends to the rest of a pool.
type demand struct {
	// open lists the zones that they may go to.
	open []string
	// short is what they ask for, less what the present nodes are sure to give.
	short cluster.Resources
	// perNode is what each added node is sure to give.
	perNode cluster.Resources
	// nodes is the fewest to add, for pods that a rule keeps off the present ones.
	nodes int
}

func (at *surveyor) nodesFor(w *control.Workload) cluster.NodeSet {
	return at.Eligible(w.Latest().Revision).Clone().Keep(at.View.Registered())
}

func (at *surveyor) requestsOf(w *control.Workload) cluster.Resources {
	return at.AdmittedPod(w.Latest().Revision).Requests
}

func (at *surveyor) fitsEmptyNode(w *control.Workload) bool {
	for n := range at.nodesFor(w).All() {
		tooLarge := func(a cluster.Amount) bool { return a.Value > at.View.Nodes[n].RoomWhenEmpty(a.Name) }
		if !slices.ContainsFunc(at.requestsOf(w), tooLarge) {
			return true
		}
	}
	return false
}

func bySize(a, b *cluster.Node) int {
	return cmp.Or(
		cmp.Compare(a.Allocatable.Of(corev1.ResourceCPU), b.Allocatable.Of(corev1.ResourceCPU)),
		cmp.Compare(a.Allocatable.Of(corev1.ResourceMemory), b.Allocatable.Of(corev1.ResourceMemory)),
	)
}

// survey reads the pool's nodes, and the demands behind its findings.
func (p *pool) survey(at *surveyor, searches []*search) {
	for n := range p.set.All() {
		p.nodes = append(p.nodes, at.View.Nodes[n])
	}
	slices.SortFunc(p.nodes, func(a, b *cluster.Node) int { return strings.Compare(a.Name, b.Name) })
	p.largest, p.models = slices.MaxFunc(p.nodes, bySize), map[string]*cluster.Node{}
	for _, node := range p.nodes {
		if zone := node.Labels[at.zoneLabel]; p.models[zone] == nil || bySize(node, p.models[zone]) > 0 {
			p.models[zone] = node
		}
	}
	p.zones, p.name = slices.Sorted(maps.Keys(p.models)), p.nameIn(at.View)

	type event struct {
		zone, node string
		confined   bool
	}
	known := map[event]int{}
	for _, s := range searches {
		t, fewest := s.goal, 1
		if t.blames("", "podAntiAffinity") {
			fewest = max(t.Pods, 1)
		}
		targets := t.Targets
		if t.losesZone() {
			targets = p.zones
		} else if !t.displaced() {
			asked := cluster.Resources{}.Add(at.requestsOf(at.Workload(t.workload)), int64(max(t.Pods, 1)))
			p.demands = append(p.demands, p.demandOf(nil, p.zones, asked, at.requestsOf(at.Workload(t.workload)), at))
		}
		for _, target := range targets {
			e := event{zone: target}
			if !t.losesZone() {
				e = event{node: target, confined: t.blamesStorage() || t.blames("", "maxSkew")}
			}
			if _, ok := known[e]; !ok {
				known[e], p.demands = len(p.demands), append(p.demands, p.demandAfter(e.zone, e.node, e.confined, at))
			}
			p.demands[known[e]].nodes = max(p.demands[known[e]].nodes, fewest)
		}
	}
}

// demandAfter is the demand of a lost zone, or of a node. Confined pods must stay in the node's zone.
func (p *pool) demandAfter(zone, node string, confined bool, at *surveyor) demand {
	var lost []*cluster.Node
	open := p.zones
	if node == "" {
		open = slices.DeleteFunc(slices.Clone(open), func(z string) bool { return z == zone })
		lost = slices.DeleteFunc(slices.Clone(p.nodes), func(n *cluster.Node) bool { return n.Labels[at.zoneLabel] != zone })
	} else if n := at.View.NodeNamed(node); n != cluster.NoNode {
		lost = []*cluster.Node{at.View.Nodes[n]}
		if own := lost[0].Labels[at.zoneLabel]; confined && p.models[own] != nil {
			open = []string{own}
		}
	}
	var asked, largest cluster.Resources
	for _, n := range lost {
		for _, pod := range n.Pods {
			if !pod.Displaced() {
				continue
			}
			// A pod whose volume is lost with the zone takes no room elsewhere.
			if largest = largest.Raise(pod.Requests); node != "" || !at.tiedToZone(pod, zone) {
				asked = asked.Add(pod.Requests, 1)
			}
		}
	}
	return p.demandOf(lost, open, asked, largest, at)
}

// demandOf counts on no more of a node's room than is taken before the largest pod stops fitting.
func (p *pool) demandOf(lost []*cluster.Node, open []string, asked, largest cluster.Resources, at *surveyor) demand {
	d := demand{open: open, nodes: 1}
	gone := at.View.NoNodes()
	for _, node := range lost {
		gone.Add(node.ID)
	}
	for _, amount := range asked {
		sure := func(room int64) int64 { return max(room-largest.Of(amount.Name)+1, 0) }
		// It is the other pods that would have to take all that room.
		amount.Value -= largest.Of(amount.Name) - 1
		for _, node := range p.nodes {
			if amount.Value > 0 && !gone.Has(node.ID) && slices.Contains(open, node.Labels[at.zoneLabel]) {
				amount.Value -= sure(node.Allocatable.Of(amount.Name) - node.Used.Of(amount.Name))
			}
		}
		if each := sure(p.largest.RoomWhenEmpty(amount.Name)); amount.Value > 0 && each > 0 {
			d.short, d.perNode = append(d.short, amount), append(d.perNode, cluster.Amount{Name: amount.Name, Value: each})
		}
	}
	return d
}

// wanted is how many nodes must be added in the open zones.
func (d demand) wanted() int {
	nodes := d.nodes
	for i, short := range d.short {
		nodes = max(nodes, int((short.Value+d.perNode[i].Value-1)/d.perNode[i].Value))
	}
	return nodes
}

// size deals nodes over the zones until each demand has a share, in percent, of what it wants.
func (p *pool) size(percent int) map[string]int {
	added := map[string]int{}
	for {
		helps := map[string]int{}
		for _, d := range p.demands {
			missing := (d.wanted()*percent + 99) / 100
			for _, zone := range d.open {
				missing -= added[zone]
			}
			for _, zone := range d.open {
				helps[zone] += max(missing, 0)
			}
		}
		best := slices.MaxFunc(p.zones, func(a, b string) int { return cmp.Or(helps[a]-helps[b], added[b]-added[a]) })
		if helps[best] == 0 {
			return added
		}
		added[best]++
	}
}

// remedy words the nodes that are added to each zone.
func (p *pool) remedy(added map[string]int) wording {
	total, even := 0, len(added) == len(p.zones)
	var shares []string
	for _, zone := range slices.Sorted(maps.Keys(added)) {
		total, even = total+added[zone], even && added[zone] == added[p.zones[0]]
		shares = append(shares, fmt.Sprintf("%d in %s", added[zone], cmp.Or(zone, "no zone")))
	}
	summary := fmt.Sprintf("add %s like %s", fact.Count(total, "node"), p.largest.Name)
	switch each := added[p.zones[0]]; {
	case len(p.zones) == 1:
	case even && each == 1:
		summary += ", one in each zone"
	case even:
		summary += fmt.Sprintf(", %d in each zone", each)
	case len(shares) == 1:
		summary += strings.TrimLeft(shares[0], "0123456789")
	default:
		summary += ": " + strings.Join(shares, ", ")
	}
	return wording{summary, "the price of " + fact.Count(total, "node")}
}

// nameIn names the pool by a label that only its nodes have.
func (p *pool) nameIn(view *cluster.View) string {
	if view.Registered().Within(p.set) {
		return "the cluster"
	}
	name := "the pool of " + fact.List(view.Names(p.set))
	labels := p.largest.Labels
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(labels))) {
		switch lower := strings.ToLower(key); {
		case view.NodesWithLabel(key, labels[key], nil).Digest() != p.set.Digest():
		case labels[key] != "" && (strings.Contains(lower, "pool") || strings.Contains(lower, "group")):
			return "the " + labels[key] + " pool"
		default:
			name = "the pool with " + strings.TrimSuffix(key+"="+labels[key], "=")
		}
	}
	return name
}

// describe says what the pool is like, and when that leaves pods without a node.
func (p *pool) describe(searches []*search) string {
	var events []string
	var fullest cluster.Amount
	blamed := map[string]bool{}
	for _, s := range searches {
		if event := s.goal.played().Words(); !slices.Contains(events, event) {
			events = append(events, event)
		}
		for _, c := range s.goal.causes {
			if c.object.Kind == "Node" && c.field.under("status", "allocatable", "*") {
				blamed[c.field[2]] = true
			}
		}
	}
	for _, resource := range slices.Sorted(maps.Keys(blamed)) {
		name := corev1.ResourceName(resource)
		var used, has int64
		for _, node := range p.nodes {
			used, has = used+node.Used.Of(name), has+node.Allocatable.Of(name)
		}
		if share := int64(explain.Percent(used, has)); share > fullest.Value {
			fullest = cluster.Amount{Name: name, Value: share}
		}
	}
	state := "has only " + fact.Count(len(p.nodes), "node")
	switch full := fmt.Sprintf("is %d%% full (%s)", fullest.Value, fullest.Name); {
	case len(p.nodes) == len(p.zones) && len(p.nodes) > 1:
		state = "has one node in each zone"
	case fullest.Value > 0:
		state = full
	}
	if last := len(events) - 1; last > 0 {
		events = append(events[:last-1], events[last-1]+" or "+events[last])
	}
	return fmt.Sprintf("%s %s, so pods find no place after %s", p.name, state, strings.Join(events, ", "))
}
