package capacity

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/cluster/pool"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/kube/schedule"
	"github.com/berth/berth/report"
)

// sizing is the search for one pool's need in one trial.
type sizing struct {
	*board
	*afresh
	trial *trial
	sizes
	// tooLong holds the quantifiers under which a search of the deploy alone was cut short.
	tooLong map[quantifier]bool
	// stuck holds what hopeless found, once it was asked.
	stuck []*control.Actor
}

// needsOf sizes one pool for each trial.
func (s *Study) needsOf(p pool.Pool, trials []*trial) []report.NodeNeed {
	users := map[manifest.Ref]bool{}
	list := s.usersOf(p)
	for _, w := range list {
		users[w.Ref] = true
	}
	needs := make([]report.NodeNeed, len(trials))
	for i, t := range trials {
		needs[i] = report.NodeNeed{Scenario: t.Name, Possible: new(0), Certain: new(0), Exact: true}
	}
	if len(users) == 0 || s.ctx.Err() != nil {
		return needs
	}
	sizes := s.sizesOf(p, list)
	fresh := s.afresh(p, sizes.largest)
	workloads, tooLong := withNeighbours(fresh.catalog, users), map[quantifier]bool{}
	// A rollout doubles the templates, so only the trials that have one pay for it.
	boards := map[int]*board{}
	for i, t := range trials {
		rollouts := t.Rollouts()
		if len(workloads) == 0 || s.ctx.Err() != nil {
			break
		}
		if boards[rollouts] == nil {
			boards[rollouts] = s.newBoard(fresh.catalog, control.Options{
				Workloads: workloads, Drains: true, Loses: true,
				RollsOut: rollouts > 0, RollsOutAgain: rollouts > 1, AllRollOut: true,
			})
		}
		b := boards[rollouts]
		for _, a := range b.sim.Actors {
			if users[a.Ref] {
				b.judged[a] = true
			}
		}
		needs[i] = (&sizing{b, fresh, t, sizes, tooLong, nil}).need()
	}
	return needs
}

func (z *sizing) need() report.NodeNeed {
	need := report.NodeNeed{Scenario: z.trial.Name}
	possible, exact := z.fewestPossible()
	need.Possible, need.LimitedBy = possible, z.limitBelow(possible)
	others := &report.OtherNeeds{
		Stuck: []string{}, Uncertain: []string{}, Possible: possible, LimitedBy: need.LimitedBy,
	}
	if possible == nil {
		need.Exact, others.Stuck = exact, z.setAside(z.hopeless())
		if len(z.judged) == 0 {
			return need
		}
		others.Possible, _ = z.fewestPossible()
		if others.LimitedBy = z.limitBelow(others.Possible); others.Possible == nil {
			return need
		}
	}
	certain, proved := z.fewestCertain(*others.Possible)
	if others.Certain = certain; possible != nil {
		need.Certain, need.Exact = certain, exact && proved
	}
	if certain == nil {
		if others.Uncertain = z.setAside(z.unproved(z.largest)); len(z.judged) > 0 {
			others.Certain = z.fewestProved(*others.Possible)
		}
	}
	if need.Certain == nil && (possible == nil || others.Certain != nil) {
		need.Others = others
	}
	return need
}

// setAside stops judging some actors, and names them.
func (z *sizing) setAside(actors []*control.Actor) []string {
	names := []string{}
	for _, a := range actors {
		delete(z.judged, a)
		names = append(names, a.String())
	}
	slices.Sort(names)
	return names
}

// scan tries each size from the smallest on, while its search gets through. It returns the first size that
// is not refuted, and whether that is shown to hold. Shown is the quick way to tell that it does.
func (z *sizing) scan(from int, q quantifier, shown func(size int) bool) (size int, holds bool) {
	work := z.allowance()
	for size = from; size <= z.largest; size++ {
		if shown(size) {
			return size, true
		}
		if !z.searchable() || z.tooLong[q] {
			break
		}
		z.without(z.absent(size))
		holds, known := z.search(z.trial, q, work)
		if !known {
			z.tooLong[q] = z.trial.OnlyDeploys()
			break
		}
		if holds {
			return size, true
		}
	}
	return size, false
}

// fewestPossible returns nil where no size was found to do. Exact is true if all smaller ones are refuted.
func (z *sizing) fewestPossible() (_ *int, exact bool) {
	least := z.leastByArithmetic()
	size, holds := z.scan(least, some, z.packs)
	switch {
	case holds:
		return &size, true
	case size > z.largest:
		return nil, z.ample
	}
	// Where more nodes help, it mostly takes few. Zonal volumes make a zone's loss the exception.
	near := min(size+size/4+nearby, z.largest)
	if z.trial.out(scenario.Zone) == 0 {
		if found := firstOf(size, near, z.packs); found != nil {
			return found, false
		}
		size = near
	}
	if len(z.hopeless()) > 0 {
		return nil, false
	}
	return firstOf(size, z.largest, z.packs), false
}

// nearby is a node for each zone, and one more.
const nearby = 4

// fewestCertain is fewestPossible for every order.
func (z *sizing) fewestCertain(possible int) (_ *int, exact bool) {
	size, holds := z.scan(possible, every, func(size int) bool { return z.firstUnproved(size, z.hardest) < 0 })
	switch {
	case holds:
		return &size, true
	case size > z.largest:
		return nil, z.ample
	}
	return z.fewestProved(size), false
}

// firstOf finds a size above one that fails, and no more than most, that passes while
// one within a hundredth of it fails. It takes growing steps, since the answer is mostly near.
func firstOf(failing, most int, passes func(size int) bool) *int {
	passing := failing
	precision := max(failing/100, 1)
	for step := precision; ; step *= 2 {
		if passing == most {
			return nil
		}
		if failing, passing = passing, min(passing+step, most); passes(passing) {
			break
		}
	}
	for passing-failing > precision {
		if middle := (failing + passing) / 2; passes(middle) {
			passing = middle
		} else {
			failing = middle
		}
	}
	return &passing
}

// In a pool of more nodes than this, one packing is as good as several.
const manyNodes = 64

// packs reports whether some packing gets through the trial with a pool of this size.
func (z *sizing) packs(size int) bool {
	packings := packingsFor(z.trial)
	if size > manyNodes {
		packings = packings[:1]
	}
	return slices.ContainsFunc(packings, func(how packing) bool {
		z.without(z.absent(size))
		return z.play(z.trial, how, func(*control.Pod) bool { return false })
	})
}

// hopeless lists the actors that have a pod pending in a roomy pool, in the packing that has the fewest of them.
func (z *sizing) hopeless() []*control.Actor {
	if z.stuck != nil {
		return slices.DeleteFunc(slices.Clone(z.stuck), func(a *control.Actor) bool { return !z.judged[a] })
	}
	var fewest map[*control.Actor]bool
	for _, how := range []packing{{tight: true}, {}} {
		stuck := map[*control.Actor]bool{}
		z.without(z.absent(z.roomy))
		z.play(z.trial, how, func(p *control.Pod) bool {
			stuck[p.Actor] = true
			return fewest == nil || len(stuck) < len(fewest)
		})
		if fewest == nil || len(stuck) < len(fewest) {
			fewest = stuck
		}
		// A tight packing is to blame only where it fills the node that a pod must share with another.
		if !slices.ContainsFunc(slices.Collect(maps.Keys(fewest)), followsOthers) {
			break
		}
	}
	z.stuck = slices.AppendSeq([]*control.Actor{}, maps.Keys(fewest))
	return z.stuck
}

func followsOthers(a *control.Actor) bool {
	return slices.ContainsFunc(a.PodSet().Plans, func(plan schedule.Plan) bool {
		return plan.Template.Attracted() ||
			slices.ContainsFunc(plan.Claims, func(c *schedule.Claim) bool { return c.Shared })
	})
}

// limitBelow names what a pod fails with a little less than a need, or in a roomy pool where there is no need.
func (z *sizing) limitBelow(need *int) string {
	if need == nil {
		return cmp.Or(z.limitAt(z.roomy), noNode)
	}
	// A large need is known only to a hundredth, so one node fewer may do as well.
	for step := max(*need/100, 1); step <= *need && z.ctx.Err() == nil; step *= 2 {
		if limit := z.limitAt(*need - step); limit != "" {
			return limit
		}
	}
	return ""
}

// limitAt returns "" if a pool of this size gets through the trial.
func (z *sizing) limitAt(size int) (limit string) {
	z.without(z.absent(size))
	z.play(z.trial, packingsFor(z.trial)[0], func(p *control.Pod) bool {
		limit = z.limitOf(p.Pod)
		return false
	})
	return limit
}
