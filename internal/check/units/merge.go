package units

import (
	"slices"

	"github.com/berth/berth/internal/check"
	"github.com/berth/berth/internal/input/source"
	"github.com/berth/berth/report"
)

// unitsReport gathers the reports of several groups.
type unitsReport struct {
	*report.Report
	// Advice on an object that many groups share is true only if each of them gives it.
	sharers map[string]int
	givers  map[sharedAdvice]int
}

type sharedAdvice struct{ cluster, object, rule string }

func newUnitsReport() *unitsReport {
	return &unitsReport{report.New(), map[string]int{}, map[sharedAdvice]int{}}
}

func (all *unitsReport) add(r *report.Report, g *source.Group, several bool) {
	for _, c := range r.Clusters {
		i := slices.IndexFunc(all.Clusters, func(known report.Cluster) bool { return known.Name == c.Name })
		if i < 0 {
			all.Clusters = append(all.Clusters, c)
			continue
		}
		known := &all.Clusters[i]
		known.Incomplete = known.Incomplete || c.Incomplete
		known.Unsettled = slices.Compact(slices.Sorted(slices.Values(slices.Concat(known.Unsettled, c.Unsettled))))
		for _, assumption := range c.Assumptions {
			if !slices.Contains(known.Assumptions, assumption) {
				known.Assumptions = append(known.Assumptions, assumption)
			}
		}
	}
	all.Results, all.Roots = append(all.Results, r.Results...), append(all.Roots, r.Roots...)
	all.addCapacity(r.Capacity, g)
	all.addWhatIf(r.WhatIf, g)
	for _, why := range r.Incomplete {
		if several {
			why = "in " + g.Name + ", " + why
		}
		all.Incomplete = append(all.Incomplete, why)
	}
	for object := range g.Shared {
		all.sharers[object]++
	}
	for _, a := range r.Advice {
		key := sharedAdvice{a.Cluster, a.Workload, a.Rule}
		if g.Shared[a.Workload] {
			all.givers[key]++
		}
		if !g.Shared[a.Workload] || all.givers[key] == 1 {
			all.Advice = append(all.Advice, a)
		}
	}
}

func (all *unitsReport) finish(j check.Job, u Units, leftOut []source.LeftOut) *report.Report {
	all.Advice = slices.DeleteFunc(all.Advice, func(a report.Advice) bool {
		givers := all.givers[sharedAdvice{a.Cluster, a.Workload, a.Rule}]
		return givers > 0 && givers < all.sharers[a.Workload]
	})
	if u.From != nil {
		leftOut = slices.Concat(leftOut, u.From.LeftOut)
	}
	for _, left := range leftOut {
		if !slices.Contains(all.Incomplete, left.Message) {
			all.Incomplete = append(all.Incomplete, left.Message)
		}
	}
	if len(all.Results) == 0 && len(all.Incomplete) == 0 && !j.AllowEmpty && u.Since == nil {
		all.Incomplete = []string{"the input has no workloads"}
	}
	return all.Report
}

func (all *unitsReport) addCapacity(c *report.Capacity, g *source.Group) {
	if c == nil {
		return
	}
	for i := range c.Pools {
		c.Pools[i].Unit = g.Name
	}
	for i := range c.Headroom {
		c.Headroom[i].Unit = g.UnitOf(c.Headroom[i].Workload)
	}
	if all.Capacity == nil {
		all.Capacity = c
		return
	}
	into := all.Capacity
	into.Pools, into.Headroom = append(into.Pools, c.Pools...), append(into.Headroom, c.Headroom...)
	into.Nodes = append(into.Nodes, c.Nodes...)
}

func (all *unitsReport) addWhatIf(c *report.Comparison, g *source.Group) {
	if c == nil {
		return
	}
	for _, differences := range [][]report.Difference{c.Worse, c.Better} {
		for i := range differences {
			differences[i].Unit = g.UnitOf(differences[i].Workload)
		}
	}
	if all.WhatIf == nil {
		all.WhatIf = c
		return
	}
	into := all.WhatIf
	into.Worse, into.Better = append(into.Worse, c.Worse...), append(into.Better, c.Better...)
	into.Ended = slices.Compact(slices.Sorted(slices.Values(append(into.Ended, c.Ended...))))
}
