package search

import (
	"cmp"
	"context"
	"math/bits"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/internal/work"
	"github.com/berth/berth/report"
)

// crowd plays single histories of all that can matter to some open questions. One history gives a verdict on
// every workload, and `sometimes` needs only one with the effect and one without. So a few dozen
// histories of a target, aimed at the pods that are still in doubt, settle most of them.
type crowd struct {
	// play has all the participants, and the scenario that the open questions share.
	*play
	unsettled []*openQuestion
	sim       *control.Simulation
	actors    map[manifest.Ref]*control.Actor
	sizes     map[*control.Actor]float64
	random    *rand.Rand

	// steps counts the work, up to limit.
	steps, limit int
	// scored is true if all before the present target went by the scheduler's own scores.
	scored bool
}

// crowdKey is equal for open questions that can share their histories.
type crowdKey struct {
	explorer *Explorer
	scenario report.Scenario
	// pool is equal for workloads that one pod's loss can both bear on.
	pool cluster.Digest
	// subject is set where the scenario acts on one workload.
	subject *control.Workload
}

// playsInCrowd reports whether the end of a single phase decides the play.
func (p *play) playsInCrowd() bool {
	return !p.Scenario.IsChain() && p.wanted() == effect.AtRestIn(p.Scenario)
}

// poolOf joins the nodes of a workload with those of all pods that share any, and so on.
func (e *Explorer) poolOf(w *control.Workload) cluster.Digest {
	own := e.groupOf(w).On
	return e.pools.Get(own.Digest(), func() cluster.Digest {
		nodes, sorts := own.Clone(), e.sorts()
		for before := -1; before < nodes.Len(); {
			before = nodes.Len()
			for _, pods := range sorts {
				if on := e.replacementLike(pods[0]).On; on.Meets(nodes) {
					nodes.Join(on)
				}
			}
		}
		return nodes.Digest()
	})
}

// playCrowds plays histories for the open questions that have had none yet.
func playCrowds(ctx context.Context, unsettled []*openQuestion) {
	var groups [][]*openQuestion
	index, own := map[crowdKey]int{}, 0
	for _, d := range unsettled {
		p := d.question
		if d.crowded || len(d.parts) == 0 || !d.open() || !p.playsInCrowd() {
			continue
		}
		key := crowdKey{explorer: p.Explorer, scenario: p.Scenario.Name, pool: p.poolOf(p.Workload)}
		if p.ownPhase() {
			key.subject, own = p.Workload, own+1
		}
		if _, known := index[key]; !known {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], d)
	}
	// The loss of a zone takes the longest, so it starts first.
	slices.Reverse(groups)
	slices.SortStableFunc(groups, func(a, b []*openQuestion) int { return cmp.Compare(len(b), len(a)) })
	work.InParallel(len(groups), func(i int) {
		p := groups[i][0].question
		limit := p.crowdAllowance()
		if p.ownPhase() {
			limit /= max(own, fewestOwnShares)
		}
		if c := newCrowd(ctx, groups[i], limit); c != nil {
			c.playDeploys()
			p.Meter.Add(c.spent())
		}
		for _, d := range groups[i] {
			d.crowded = true
		}
	})
}

const (
	// A history takes time for each pod, so a crowd gets one more allowance for this many nodes, up to the most.
	nodesPerAllowance   = 30
	mostCrowdAllowances = 11
	// The first history of each target may go on to this many times the limit, since it shows the most.
	firstHistoryOverrun = 7
	// The rollouts and restarts in doubt share one crowd's allowance, in at least this many parts.
	fewestOwnShares = 8
)

func (e *Explorer) crowdAllowance() int {
	return e.MaxStates * min(1+len(e.view.Nodes)/nodesPerAllowance, mostCrowdAllowances)
}

// newCrowd returns nil if the limit does not even cover its simulation.
func newCrowd(ctx context.Context, unsettled []*openQuestion, limit int) *crowd {
	first := unsettled[0].question
	p := first.anew(first.Workload)
	p.ctx, p.targets = ctx, nil
	var subjects []*control.Workload
	if p.displaces() {
		p.targeted = p.view.NoNodes()
	}
	for _, d := range unsettled {
		subjects = append(subjects, d.core.participants...)
		for i := 0; i < len(d.parts) && p.displaces(); i++ {
			if p.targeted.Join(d.parts[i].nodes); !d.parts[i].nodes.Exists() {
				p.targeted.Join(d.question.targeted)
			}
		}
	}
	p.participants, p.everyone = p.allThatMatter(subjects, limit/stepsToCompile), true
	c := &crowd{
		play:      p,
		unsettled: unsettled,
		limit:     limit,
		steps:     podsOf(p.participants),
		random:    rand.New(rand.NewPCG(0, 0)),
	}
	if p.participants == nil || c.steps > limit || ctx.Err() != nil {
		return nil
	}
	c.sim, c.actors = p.simulation(nil, true), map[manifest.Ref]*control.Actor{}
	c.sizes = map[*control.Actor]float64{}
	c.sim.Start()
	for _, a := range c.sim.Actors {
		c.actors[a.Ref] = a
	}
	return c
}

func (c *crowd) spent() int { return c.steps + c.sim.Work }

func (c *crowd) canGoOn(limit int) bool { return c.spent() < min(limit, c.limit) && c.ctx.Err() == nil }

func (c *crowd) canOverrun() bool {
	return c.spent() < firstHistoryOverrun*c.limit && c.ctx.Err() == nil
}

// Once this many rounds have taught nothing, more are unlikely to. A round over many
// targets counts as several, and so does one on many nodes.
const (
	patience        = 12
	targetsPerRound = 6
	nodesPerRound   = 400
)

// playDeploys plays round after round, each from another deploy if any pod has yet to be placed.
func (c *crowd) playDeploys() {
	moving := slices.ContainsFunc(c.participants, (*control.Workload).Deploying) && !c.Scenario.OnlyDeploys()
	for round, idle := 0, 0; idle < patience && c.canGoOn(c.limit); round++ {
		before := c.openQuestions(round)
		if before == 0 {
			return
		}
		mark, targets := c.sim.Mark(), 0
		if c.scored = true; !moving || c.deployFor(round) {
			targets = c.playTargets(round)
		}
		c.sim.Rollback(mark)
		idle += 1 + min(targets/targetsPerRound, patience/3) + len(c.view.Nodes)/nodesPerRound
		if c.openQuestions(round) < before {
			idle = 0
		}
	}
}

// The rounds in which a finding is also looked for under the scheduler's own scores, to grade it.
const gradingRounds = 3

// wants returns what an open question needs of a round: effects to see under the scores, to see at all, and to avoid.
func (d *openQuestion) wants(round int) (scored, seen, avoided effects) {
	if round < gradingRounds {
		scored = d.belowWorstGrade() | d.unseen()
	}
	return scored, d.unseen(), d.unavoided()
}

func (c *crowd) openQuestions(round int) (count int) {
	for _, d := range c.unsettled {
		scored, seen, avoided := d.wants(round)
		count += bits.OnesCount32(uint32(scored)) + 2*bits.OnesCount32(uint32(seen)) + bits.OnesCount32(uint32(avoided))
	}
	return count
}

// deployFor settles the deploy for a round, and reports whether it came to rest. The workloads
// in doubt go first, since a scenario is judged only from a deploy in which they run.
func (c *crowd) deployFor(round int) bool {
	var open []*control.Actor
	for _, d := range c.unsettled {
		if d.nextDeploy(); d.unseen()|d.unavoided() != 0 {
			open = append(open, c.actors[d.question.Workload.Ref])
		}
	}
	plan := &plan{scored: round < gradingRounds-1 || round%4 == 0, round: round + 2, first: setOf(open)}
	if !plan.scored && len(open) > 0 && round%2 == 1 {
		plan.aim = c.aimAt(open[c.random.IntN(len(open)):][:1])
	}
	plan.gather = !plan.scored && c.displaces() && round%4 != 1 &&
		slices.ContainsFunc(c.unsettled, func(d *openQuestion) bool { return d.unseen() != 0 })
	c.scored = plan.scored
	return c.deploy(plan)
}

func (c *crowd) deploy(plan *plan) bool {
	for _, stage := range []control.Stage{control.Previous, control.Applied} {
		if stage == control.Applied || c.sim.Releases(stage) {
			if c.sim.Release(stage); !c.run(plan, c.sim.Actors) {
				return false
			}
		}
	}
	return true
}

// watcher is an open question at one target.
type watcher struct {
	*openQuestion
	part  *part
	actor *control.Actor
}

// playTargets returns how many there were.
func (c *crowd) playTargets(round int) int {
	var targets []target
	watchers := map[string][]watcher{}
	for _, d := range c.unsettled {
		a := c.actors[d.question.Workload.Ref]
		if !c.Scenario.OnlyDeploys() && !c.starts(a) {
			continue
		}
		for _, part := range d.parts {
			for _, t := range c.targetsOfPart(d, part) {
				if watchers[t.name] == nil {
					targets = append(targets, t)
				}
				watchers[t.name] = append(watchers[t.name], watcher{d, part, a})
			}
		}
	}
	// The targets that displace the most are the likeliest to show an effect.
	slices.SortStableFunc(targets, func(a, b target) int { return cmp.Compare(c.weightOf(b), c.weightOf(a)) })
	for i, t := range targets {
		// A target may take more than its share, as later ones often have nothing left to show.
		share := (c.limit - c.spent()) / max((len(targets)-i+1)*2/3, 1)
		if c.canGoOn(c.limit) || round == 0 && len(targets) <= targetsPerRound && c.canOverrun() {
			c.playTarget(t, watchers[t.name], round, c.spent()+share)
		}
	}
	return len(targets)
}

// starts reports whether the scenario is judged for an actor from this deploy.
func (c *crowd) starts(a *control.Actor) bool { return c.sim.VerdictOf(a).Runs() }

// targetsOfPart leaves out a node that holds no pod of the question's participants,
// unless a preemption can reach them from there.
func (c *crowd) targetsOfPart(d *openQuestion, part *part) []target {
	if !c.Scenario.Last().TakesTarget() {
		return []target{{}}
	}
	held := c.view.NoNodes()
	for _, w := range d.core.participants {
		if a := c.actors[w.Ref]; a != nil {
			for _, p := range a.Pods() {
				if p.Placed() {
					held.Add(p.Node)
				}
			}
		}
	}
	if part.nodes.Exists() {
		if held.Meets(part.nodes) || d.core.on(part.target).mayBePreempted() ||
			len(d.core.participants) == 1 && len(c.Related(d.core.Workload)) > 0 {
			return []target{part.target}
		}
		d.avoid(part.target, effect.Everything)
		return nil
	}
	var targets []target
	for n := range held.All() {
		targets = append(targets, c.nodeTarget(n))
	}
	return targets
}

func (c *crowd) weightOf(t target) (cpu int64) {
	if t.nodes.Exists() {
		for n := range t.nodes.All() {
			cpu += c.view.Nodes[n].Movable.Of(corev1.ResourceCPU)
		}
	}
	return cpu
}
