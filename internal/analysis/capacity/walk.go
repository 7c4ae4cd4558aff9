package capacity

import (
	"slices"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/analysis/symmetry"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kube/control"
)

// quantifier says whether some history must end well, or every one.
type quantifier bool

const (
	some  quantifier = false
	every quantifier = true
)

const (
	// defaultWork is what the searches for one figure may spend, in states of a few pods.
	defaultWork = 40_000
	// With more pods than this, a search gets through only if they are all alike.
	mostPodsSearched      = 48
	mostAlikePodsSearched = 200
)

// searchable reports whether a search of every history is worth beginning.
func (b *board) searchable() bool {
	pods, movers := 0, 0
	for _, a := range b.sim.Actors {
		if !a.Manager.PerNode() && a.Deploying() {
			pods, movers = pods+a.Most(), movers+1
		}
	}
	return pods <= mostPodsSearched || movers == 1 && pods <= mostAlikePodsSearched
}

func (s *Study) allowance() *int {
	if s.request.MaxStates > 0 {
		return new(s.request.MaxStates)
	}
	return new(defaultWork)
}

// walker searches the histories of a board, one of each kind.
type walker struct {
	*board
	quantifier
	symmetry *symmetry.Symmetry
	memo     map[cluster.Digest]bool
	// work is what may still be spent. Once it is, cut is true and no answer holds.
	work *int
	cut  bool
}

// newWalker applies the manifests, and places the DaemonSets' pods. Adjust may change what tells nodes apart.
func (b *board) newWalker(q quantifier, work *int, adjust func(*symmetry.Outlook)) *walker {
	b.sim.Start()
	outlook := symmetry.Outlook{Outlook: b.sim.Outlook()}
	outlook.Apart = append(outlook.Apart, b.sim.Status().Absent)
	adjust(&outlook)
	w := &walker{board: b, quantifier: q, work: work, memo: map[cluster.Digest]bool{}}
	w.symmetry, b.sim.TooManyTies = symmetry.Classify(b.sim.State, outlook), false
	b.sim.Release(control.Applied)
	for p, i := (&packer{board: b}), 0; i < len(b.sim.Actors); {
		if a := b.sim.Actors[i]; !a.Manager.PerNode() || !p.stepOf(a) {
			i++
		}
	}
	return w
}

// search answers whether some history of a trial, or every one, leaves no pod pending. Known is false
// if it was cut short.
func (b *board) search(t *trial, q quantifier, work *int) (holds, known bool) {
	w := b.newWalker(q, work, func(outlook *symmetry.Outlook) {
		for i, phase := range t.Phases {
			if phase.Unit == scenario.Zone {
				for _, nodes := range b.zones() {
					outlook.Apart = append(outlook.Apart, nodes)
				}
			}
			for _, name := range t.targets[i] {
				if n := b.sim.View.NodeNamed(name); n != cluster.NoNode {
					outlook.Apart = append(outlook.Apart, b.sim.View.NodesOf(n))
				}
			}
		}
		// Which pods share a node decides what one loss takes, and which pod a rollout stops first.
		outlook.Sticky = outlook.Sticky || !t.OnlyDeploys()
	})
	holds = w.walk(0, func() bool { return b.firstStuck(b.sim.Actors, nil) == nil && w.survives(t, 0, 0) })
	return holds, !w.cut && !b.sim.TooManyTies
}

// survives reports whether every strike of a phase ends well. Stage tells apart the strikes that led here.
func (w *walker) survives(t *trial, index int, stage cluster.Digest) bool {
	if index == len(t.Phases) {
		return w.firstStuck(w.sim.Actors, t) == nil
	}
	w.symmetry.Survey(false)
	var seen []cluster.Digest
	strikes := slices.DeleteFunc(w.strikes(t, index), func(s strike) bool {
		if s.node == cluster.NoNode {
			return false
		}
		signature := w.symmetry.Signature(s.node)
		known := slices.Contains(seen, signature)
		seen = append(seen, signature)
		return known
	})
	if len(strikes) == 0 {
		return w.survives(t, index+1, stage)
	}
	for i, s := range strikes {
		mark, next := w.sim.Mark(), stage.Int(index+1)
		if s.begin(); t.Phases[index].Unit == scenario.Workload {
			next = next.Int(i)
		}
		holds := w.walk(next, func() bool {
			defer w.sim.Rollback(w.sim.Mark())
			w.sim.Abandon()
			return w.survives(t, index+1, next)
		})
		if w.sim.Rollback(mark); !holds {
			return false
		}
	}
	return true
}

// walk follows the moves from here, and asks atRest wherever there are none.
func (w *walker) walk(stage cluster.Digest, atRest func() bool) bool {
	sim := w.sim
	if *w.work -= 1 + len(sim.Pods)/16; *w.work < 0 || w.ctx.Err() != nil {
		w.cut = true
		return false
	}
	key := w.symmetry.Survey(false).And(sim.Digest()).And(stage)
	if known, ok := w.memo[key]; ok {
		return known
	}
	// A state that leads back to itself adds no ending.
	neutral := bool(w.quantifier)
	w.memo[key] = neutral
	moves := sim.Moves(control.Policy{Nodes: func(_ *control.Pod, feasible cluster.NodeSet) []cluster.NodeID {
		return w.symmetry.Choices(feasible)
	}})
	holds := neutral
	if len(moves) == 0 {
		holds = atRest()
	}
	for i := 0; i < len(moves) && holds == neutral && !w.cut; i++ {
		mark := sim.Mark()
		sim.Apply(&moves[i])
		holds = w.walk(stage, atRest)
		sim.Rollback(mark)
	}
	w.memo[key] = holds
	return holds
}
