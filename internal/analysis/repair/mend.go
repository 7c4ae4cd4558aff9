package repair

import (
	"maps"
	"slices"
	"sort"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/whatif"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/work"
	"github.com/berth/berth/report"
)

// A search for each finding would take minutes on a full cluster. Its roots are mended in stages
// instead: nodes are sized by arithmetic and checked for all the findings of their pool at once;
// on top of them, pods are moved with their data; then each workload that is left gets a patch.
const (
	// In a cluster with no more pods than this, each finding can afford a search of its own.
	roomyPods = 50
	// briskStates is the most states of one search, where each workload's patch is checked by itself.
	briskStates = 2_000
	// Pools that overlap are checked apart, and this many checks are made at most.
	mostStages = 4
	// A pool whose first size leaves findings is tried once more, this many percent as large.
	secondSize = 150
)

// stage is pools that have no node in common, with the findings that their added nodes could bear on.
type stage struct {
	*finder
	start *trial
	roots []*root
	// after names, for each of the other findings, the pool root whose nodes its workload may use.
	after  map[*search]*root
	others []*search
	// moves, running, atRest and tied are read before the model changes.
	moves map[manifest.Ref][]move
	// running holds the pods of each workload whose update would replace them all.
	running map[manifest.Ref][]*manifest.Object
	atRest  map[manifest.Ref]bool
	// tied holds the volumes of each workload of which no pod can leave a lost zone.
	tied map[manifest.Ref][]*manifest.Object
	// grown is the step that each pool root has taken.
	grown map[*root]step
}

func (g *loadedCluster) crowded() bool { return len(g.ofKind("Pod")) > roomyPods }

// mend finds the roots of the errors and warnings on one cluster, and a remedy for each.
func (f *finder) mend(start *trial, searches []*search) []*root {
	at := &surveyor{start.loaded.model.Catalog(engine.Request{}), f.zoneLabel(), start.site.drivers}
	roots := at.gather(searches)
	for _, s := range f.stages(at, start, roots) {
		if f.ctx.Err() == nil {
			s.run()
		}
	}
	return roots
}

// stages reads all that it needs from the catalog, which is good only until the model changes.
func (f *finder) stages(at *surveyor, start *trial, roots []*root) []*stage {
	newStage := func() *stage {
		return &stage{
			finder: f, start: start,
			after: map[*search]*root{}, moves: map[manifest.Ref][]move{}, grown: map[*root]step{},
			running: map[manifest.Ref][]*manifest.Object{}, tied: map[manifest.Ref][]*manifest.Object{},
			atRest: map[manifest.Ref]bool{},
		}
	}
	stages, crowded := []*stage{newStage()}, start.loaded.crowded()
	var pools []*root
	stageOf := map[*root]*stage{}
	for _, r := range roots {
		if r.pool == nil || !crowded && r.searches[0].goal.workload == r.searches[len(r.searches)-1].goal.workload {
			continue
		}
		overlaps := func(other *root) bool { return other.pool.set.Meets(r.pool.set) }
		i := slices.IndexFunc(stages, func(s *stage) bool { return !slices.ContainsFunc(s.roots, overlaps) })
		if i < 0 && len(stages) < mostStages {
			i, stages = len(stages), append(stages, newStage())
		}
		if i >= 0 {
			stages[i].roots, stageOf[r], pools = append(stages[i].roots, r), stages[i], append(pools, r)
		}
	}
	for _, r := range roots {
		for _, s := range r.searches {
			w := at.Workload(s.goal.workload)
			if w == nil || !crowded && r.key != zonalVolumes {
				continue
			}
			own, nodes := stages[0], at.nodesFor(w)
			i := slices.Index(pools, r)
			if i < 0 {
				i = slices.IndexFunc(pools, func(p *root) bool { return p.pool.set.Meets(nodes) })
			}
			if i >= 0 {
				own = stageOf[pools[i]]
				own.after[s] = pools[i]
			}
			own.running[w.Ref], own.atRest[w.Ref] = replacedByUpdate(w), !w.Deploying()
			if s.goal.waitsAfterZoneLoss() {
				own.tied[w.Ref] = at.volumesTyingAll(w)
			}
			if own.others = append(own.others, s); r.key == zonalVolumes {
				own.moves[w.Ref] = at.movesFor(w)
			}
		}
	}
	return stages
}

func (s *stage) run() {
	s.grow()
	var added []*manifest.Object
	for _, r := range s.roots {
		added = append(added, s.grown[r].adds...)
	}
	defer s.start.loaded.changed(added)()
	s.others = unfixed(s.others)
	s.relocate()
	if s.start.loaded.crowded() {
		s.spread(byWorkload(unfixed(s.others)))
		left := byWorkload(unfixed(s.others))
		withErrors := sort.Search(len(left), func(i int) bool { return left[i][0].goal.Severity != report.Error })
		s.patch(left[:withErrors], effortForErrors, effortForErrors)
		s.patch(left[withErrors:], effortForPatches, effortPerPatch)
	}
	for _, o := range s.others {
		for i := range o.found {
			o.found[i].after = s.grown[s.after[o]].summary
		}
	}
}

// brisk returns a finder for checks that are cheap, and that say what they could not prove.
func (f *finder) brisk(start *trial, meter *work.Meter) *finder {
	request := f.request
	if request.MaxStates == 0 || request.MaxStates > briskStates {
		request.MaxStates = briskStates
	}
	return &finder{
		ctx: f.ctx, request: request, asIs: []*trial{start}, meter: meter, verdicts: map[question]verdicts{}, quick: true,
	}
}

// grow gives each pool the smaller of two sizes that clears the most of its findings.
func (s *stage) grow() {
	open, cleared := s.roots, map[*root]int{}
	for _, percent := range []int{100, secondSize} {
		steps, t := map[*root]step{}, s.start
		var searches []*search
		for _, r := range open {
			if next := r.pool.growth(s.start, percent); len(next.adds) > len(s.grown[r].adds) {
				steps[r], t, searches = next, t.after(next), append(searches, r.searches...)
			}
		}
		if len(searches) == 0 || !s.harmless(t) {
			return
		}
		answers := s.replayAll(t, searches)
		open = slices.DeleteFunc(slices.Clone(open), func(r *root) bool {
			next, tried := steps[r]
			fixes := map[*search]checked{}
			for _, o := range r.searches {
				if fix, ok := clears(answers[o.goal.workload], o.goal, s.start.after(next)); tried && ok {
					fixes[o] = fix
				}
			}
			if len(fixes) > cleared[r] {
				s.grown[r], cleared[r] = next, len(fixes)
				for _, o := range r.searches {
					if o.found = nil; fixes[o].trial != nil {
						o.found = []checked{fixes[o]}
					}
				}
			}
			return cleared[r] == len(r.searches)
		})
	}
}

// harmless reports whether added nodes make nothing worse for the workloads that count them, or need a pod on each.
func (s *stage) harmless(t *trial) bool {
	f := s.brisk(s.start, nil)
	maps.Copy(f.verdicts, s.verdicts)
	after := f.judgeAll(t)
	return after.whole && len((&search{finder: f}).setbacks(s.start, t.plan, after)) == 0
}

// counts is false for a note.
func (t trouble) counts() bool { return t.Severity != report.Note }

// replayAll plays the searches' scenarios for their workloads, in one question.
func (s *stage) replayAll(t *trial, searches []*search) map[manifest.Ref]verdicts {
	var only []manifest.Ref
	var selections []engine.Selection
	for _, own := range byWorkload(searches) {
		only = append(only, own[0].goal.workload)
	}
	for _, o := range searches {
		for _, selection := range s.selectionsOf(o.goal.scenario) {
			if !slices.Contains(selections, selection) {
				selections = append(selections, selection)
			}
		}
	}
	return s.ask(t, only, selections, false).byWorkload(only)
}

// clears reports whether an answer has no error or warning left in the place of a trouble.
func clears(v verdicts, old trouble, t *trial) (checked, bool) {
	result := v.result(old.scenario)
	// A search that was cut off before its first history has shown nothing.
	if result == nil || !result.Exhaustive && result.Orders == 0 {
		return checked{}, false
	}
	fix := checked{trial: t}
	for _, f := range result.Findings {
		// Pods that were lost at once may come to be pending instead.
		switch related := f.Effect == old.Effect || takesDown(*old.Finding); {
		case related && f.Severity != report.Note:
			return checked{}, false
		case f.Effect == old.Effect:
			fix.remains = f.Message
		}
	}
	if !result.Exhaustive {
		fix.sampled = []string{string(old.scenario)}
	}
	return fix, true
}

// growth is the step that adds a pool's nodes.
func (p *pool) growth(start *trial, percent int) step {
	added, catalog := p.size(percent), start.loaded.model.Catalog(engine.Request{})
	largest := p.largest.Object.Value.(*corev1.Node).Status.Allocatable
	var copies []whatif.NodeCopy
	for _, zone := range p.zones {
		for n := range added[zone] {
			next := copyOf(catalog.View, p.models[zone].Name, n+1)
			next.Edit = func(node *corev1.Node) { node.Status.Allocatable = largest }
			copies = append(copies, next)
		}
	}
	words := p.remedy(added)
	return step{
		summary: words.summary, givesUp: words.givesUp, subject: "nodes of " + p.name, cost: costGrowth,
		adds: whatif.EmptyNodes(catalog, copies),
	}
}

// relocate moves the pods whose volumes crowd a zone, and checks all the moves in one question.
func (s *stage) relocate() {
	g, steps := s.start.loaded, map[manifest.Ref]*step{}
	var moved []*search
	var changed []*manifest.Object
	defer func() { g.restore(changed) }()
	for _, o := range s.others {
		ref := o.goal.workload
		if _, tried := steps[ref]; !tried && len(s.moves[ref]) > 0 && s.ctx.Err() == nil {
			var objects []*manifest.Object
			steps[ref], objects = relocation(g, s.moves[ref])
			changed = append(changed, objects...)
		}
		if steps[ref] != nil && o.goal.losesZone() {
			moved = append(moved, o)
		}
	}
	if len(moved) == 0 {
		return
	}
	answers := s.replayAll(s.start, moved)
	for _, o := range moved {
		if fix, ok := clears(answers[o.goal.workload], o.goal, s.start.after(*steps[o.goal.workload])); ok {
			o.found = append(o.found, fix)
		}
	}
}
