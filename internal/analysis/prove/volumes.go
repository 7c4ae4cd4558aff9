package prove

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/schedule"
)

// regions lists the sets of nodes that the pod's volumes may hold it to. It
// reports false where a volume could fail in any other way.
func (q *query) regions(nodes cluster.NodeSet) ([]cluster.NodeSet, bool) {
	if len(q.plan.Claims) == 0 {
		return []cluster.NodeSet{nodes.Among(q.View.AllNodes())}, true
	}
	nodes = nodes.Clone()
	// confining is the claim without a volume that decides where the others' go.
	var confining *schedule.Claim
	var made []*schedule.Volume
	fresh := q.View.AllNodes().Clone()
	for _, c := range q.plan.Claims {
		outcomes := c.Outcomes()
		if c.Deleted || c.Contended() && (c.Holder != cluster.NoNode || len(usersOf(c, q.rivals)) > 0) {
			return nil, false
		}
		if made = append(made, outcomes...); c.Volume != nil {
			nodes.Keep(c.Volume.Reach).Keep(c.Volume.Kept)
			continue
		}
		if !c.Provisioned() || len(outcomes) == 0 {
			return nil, false
		}
		if fresh.Keep(c.Provisionable); !outcomes[0].Reach.Exists() {
			continue
		}
		if confining != nil && !madeTogether(c, confining) {
			return nil, false
		}
		if confining == nil || confining.Ephemeral {
			confining = c
		}
	}
	if slices.ContainsFunc(made, func(v *schedule.Volume) bool { return v.Usable.Exists() && !nodes.Within(v.Usable) }) {
		return nil, false
	}
	if confining == nil {
		return []cluster.NodeSet{fresh.Keep(nodes)}, true
	}
	regions, unplaced := q.earlierPlaces(confining, nodes, fresh), nodes.Clone().Keep(fresh)
	if confining.Immediate {
		return regions, true
	}
	for _, place := range confining.Outcomes() {
		unplaced.Drop(place.Reach)
	}
	return append(regions, fresh.Keep(nodes)), unplaced.Empty()
}

// madeTogether reports whether two claims of a pod are sure to get their volumes in one place.
// Another pod could use just one of two that are shared.
func madeTogether(a, b *schedule.Claim) bool {
	return !a.Immediate && !b.Immediate && !a.Shared && !b.Shared && a.Class == b.Class
}

// earlierPlaces returns what is left of nodes in each place where a claim may have a volume by the time the pod waits.
func (q *query) earlierPlaces(c *schedule.Claim, nodes, provisionable cluster.NodeSet) []cluster.NodeSet {
	if !c.Immediate && !c.Shared && (!q.Again || c.Ephemeral) {
		return nil
	}
	// An ephemeral claim is provisioned anew wherever the lasting ones are.
	if slices.ContainsFunc(q.plan.Claims, func(other *schedule.Claim) bool { return other.Ephemeral }) {
		nodes = nodes.Among(provisionable)
	}
	// Any pod that uses the claim may have been the first, such as one of an older template.
	visited := q.plan.Template.Eligible().Clone()
	for _, user := range usersOf(c, q.everyone) {
		visited.Join(user.Eligible())
	}
	var regions []cluster.NodeSet
	for _, place := range c.Outcomes() {
		if c.Immediate || place.Reach.Meets(visited) {
			regions = append(regions, nodes.Clone().Keep(place.Reach))
		}
	}
	return regions
}

func usersOf(c *schedule.Claim, podSets []schedule.PodSet) []*schedule.Template {
	var users []*schedule.Template
	for _, podSet := range podSets {
		for _, plan := range podSet.Plans {
			if slices.Contains(plan.Claims, c) {
				users = append(users, plan.Template)
			}
		}
	}
	return users
}
