package control

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/cluster/inventory"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/report"
)

// nodeAutoscaler lets the cluster's spare nodes join.
type nodeAutoscaler struct {
	state *schedule.State
	log   *Log
}

// poolSets returns the spare nodes of each pool.
func (as *nodeAutoscaler) poolSets() []cluster.NodeSet {
	var sets []cluster.NodeSet
	for i := range as.state.View.Pools {
		sets = append(sets, as.state.View.NodesWhere(func(n *cluster.Node) bool { return n.Pool == &as.state.View.Pools[i] }))
	}
	return sets
}

// moves offers each kind of new node that would take a pod which no node takes.
func (as *nodeAutoscaler) moves(p *Pod, add func(Move)) {
	absent := as.state.Status().Absent
	if !absent.Exists() || p.Pin != cluster.NoNode {
		return
	}
	joined := map[*inventory.Pool][]*corev1.Node{}
	for _, node := range as.state.View.Nodes {
		if node.Pool != nil && !absent.Has(node.ID) {
			joined[node.Pool] = append(joined[node.Pool], node.Like)
		}
	}
	var tried *cluster.Node
	for n := range absent.All() {
		// The copies of one kind follow each other.
		node := as.state.View.Nodes[n]
		if node.Pool == nil || tried != nil && tried.Like == node.Like {
			continue
		}
		tried = node
		if !node.Pool.GrowsFor(p.Template.Priority) || !node.Pool.Affords(append(joined[node.Pool], node.Like)) {
			continue
		}
		mark := as.state.Mark()
		as.join(n)
		helps := as.state.Feasible(p.Pod).Has(n)
		if as.state.Rollback(mark); helps {
			add(Move{kind: join, node: n})
		}
	}
}

func (as *nodeAutoscaler) join(n cluster.NodeID) {
	status := as.state.Status()
	status.Absent = status.Absent.Clone()
	status.Absent.Remove(n)
	as.state.SetStatus(status)
	as.log.record(event{action: report.Join, node: n})
}
