package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/need"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

// stating gives the workload among the objects, which comes first, these annotations.
func stating(annotations string, objects ...string) []string {
	objects = slices.Clone(objects)
	objects[0] = strings.Replace(objects[0], "metadata: {", "metadata: {annotations: {"+annotations+"}, ", 1)
	return objects
}

func TestAvailability(t *testing.T) {
	const majority = "berth.dev/needs: majority"
	three := nodes(2, "a1", "b1", "c1")
	db := app{kind: "StatefulSet", name: "db", replicas: 3, cpu: 1}
	urgent := app{kind: "Deployment", name: "urgent", replicas: 1, cpu: 1, pod: "priorityClassName: high"}
	// Each member is a workload of its own, under one budget.
	members := func(kind, limit string) []string {
		objects := join(nodes(8, "a1", "b1"), list(sharedBudget(limit)))
		for name, node := range map[string]string{"m1": "a1", "m2": "a1", "m3": "b1"} {
			m := single(kind, name, 1)
			m.annotations = "berth.dev/group: all, " + majority
			objects = append(objects, m.running(node)...)
		}
		return objects
	}
	tell(t, []story{
		{name: "one budget holds all members", cluster: members("StatefulSet", "maxUnavailable: 1"), scenario: "drain=a1"},
		{name: "so does a plain count", cluster: members("StatefulSet", "minAvailable: 2"), scenario: "drain"},
		{
			name:     "a zone that holds two of three",
			cluster:  join(nodes(2, "a1", "a2", "b1", "c1"), stating(majority, db.running("a1", "a2", "b1")...)),
			scenario: "zone-loss",
			want:     list("db zone-loss: warning unavailable always"),
			says:     list("losing zone a leaves 1 of 3 members; it needs 2", "no rule spreads its pods over zones"),
		},
		{
			name:    "two zones",
			cluster: nodes(4, "a1", "b1"),
			apply: stating(
				majority,
				db.with(func(a *app) { a.pod = spreadOver("db", zoneKey, "nodeTaintsPolicy: Honor") }).String(),
			),
			scenario: "zone-loss",
			want:     list("db zone-loss: warning unavailable always"),
			says:     list("two zones can never hold a majority safely"),
		},
		{
			name:     "a drain goes as low as it can",
			cluster:  join(nodes(4, "a1", "b1"), stating(majority, db.running("a1", "a1", "a1")...)),
			scenario: "drain",
			want:     list("db drain: warning unavailable sometimes"),
			says:     list("draining a1 can leave 0 of 3 members", "no PodDisruptionBudget selects its pods"),
		},
		{
			name: "a budget that also counts strangers",
			cluster: join(
				nodes(8, "a1", "b1"),
				stating(majority, db.running("a1", "a1", "b1")...),
				list(
					object("v1", "Pod", "name: tool, labels: {app: db}", "spec: {nodeName: b1, containers: [{name: c, image: i}]}"),
					budget("db", "minAvailable: 2"),
				),
			),
			scenario: "drain=a1",
			want:     list("db drain: warning unavailable sometimes"),
			says:     list("also counts other pods"),
		},
		{
			name: "no budget holds back a preemption",
			cluster: join(
				list(node("a1", 2), node("b1", 1), node("c1", 1), priorityClass("high", 10), budget("db", "maxUnavailable: 1")),
				stating(majority, db.running("a1", "b1", "c1")...),
				urgent.running("a1"),
			),
			scenario: "node-loss=a1",
			want:     list("db node-loss: warning pending always", "db node-loss: warning unavailable always"),
			says:     list("outranks its pods"),
		},
		{
			name: "a second loss",
			cluster: join(
				three,
				stating(majority, db.with(func(a *app) { a.pod = apartFrom("db", hostKey) }).running("a1", "b1", "c1")...),
			),
			scenario: "node-loss+node-loss",
			want:     list("db node-loss+node-loss: note pending always", "db node-loss+node-loss: warning unavailable always"),
			says:     list("losing a1 and then losing b1 leaves 1 of 3 members"),
		},
	})
}

// withNeeds gives the workloads of a situation needs, a group or a dependency.
func withNeeds(random *rand.Rand, s situation, workloads []string) situation {
	amount := func() need.Value { return need.Value{Text: oneOf(random, "majority", "majority", "1", "2", "100%")} }
	switch last := workloads[len(workloads)-1]; random.IntN(4) {
	case 0:
		s.request.Needs = []need.Statement{{Workload: "*/*/*", Needs: amount(), Group: need.Value{Text: "all"}}}
	case 1:
		s.request.Needs = []need.Statement{{Workload: workloads[0], DependsOn: need.Value{Text: last}}}
	default:
		s.request.Needs = []need.Statement{{Workload: "*/*/*", Needs: amount()}}
	}
	return s
}

// agreesWithBruteForce reports whether the two could be compared, and whether they found an effect.
func agreesWithBruteForce(t *testing.T, seed uint64, s situation, effect report.Effect) (compared, found bool) {
	t.Helper()
	s.request.VerdictsOnly = true
	reduced := check(t, load(s.cluster), s.request)
	s.request.Unreduced, s.request.MaxStates = true, 10_000
	brute := check(t, load(s.cluster), s.request)
	if !exhaustive(brute) || !exhaustive(reduced) {
		return false, false
	}
	if diff := cmp.Diff(graded(brute), graded(reduced)); diff != "" {
		t.Errorf(
			"seed %d, %+v, %+v (-brute force +search):\n%s\n%s",
			seed,
			s.request.Scenarios,
			s.request.Needs,
			diff,
			s.text(),
		)
	}
	return true, strings.Contains(fmt.Sprint(verdicts(brute)), string(effect))
}

func TestNeedsAreJudgedAsByBruteForce(t *testing.T) {
	t.Parallel()
	// In this one a DaemonSet's pods sway a soft spread.
	const rareSeed = 256
	all, broken := append(seeds(t, 50), rareSeed), 0
	for _, seed := range all {
		s, random := randomSituation(t, seed), rand.New(rand.NewPCG(seed, 4))
		if judged := s.request.Scenarios[0].Scenario; judged == report.Deploy || judged == report.Restart {
			s.request.Scenarios = list(selection(oneOf(random, "rollout", "drain", "node-loss", "zone-loss")))
		}
		var workloads []string
		for _, result := range check(t, load(s.cluster), engine.Request{
			Apply: s.request.Apply, Scenarios: list(selection("deploy")), VerdictsOnly: true, MaxStates: 1,
		}).Results {
			workloads = append(workloads, result.Workload)
		}
		if _, found := agreesWithBruteForce(t, seed, withNeeds(random, s, workloads), report.Unavailable); found {
			broken++
		}
	}
	if t.Logf("%d of %d situations break a need", broken, len(all)); len(all) >= 50 && broken < len(all)/10 {
		t.Error("too few needs are broken to show anything")
	}
}

func TestChainsAreJudgedAsByBruteForce(t *testing.T) {
	t.Parallel()
	all, compared := seeds(t, 30), 0
	for _, seed := range all {
		s, random := randomSituation(t, seed), rand.New(rand.NewPCG(seed, 5))
		first, second := oneOf(random, scenario.All()...), oneOf(random, scenario.All()...)
		s.request.Scenarios = list(engine.Selection{Scenario: first.Then(second).Name})
		if first == second {
			s.request.Upgrade = engine.UpgradePlan{}
		}
		if ok, _ := agreesWithBruteForce(t, seed, s, report.Pending); ok {
			compared++
		}
	}
	if t.Logf(
		"%d of %d situations were small enough to compare",
		compared,
		len(all),
	); len(all) >= 30 &&
		compared < len(all)/3 {
		t.Error("too few to show anything")
	}
}

func TestAnUpgradeComesToTheReplacementOfAnUnreadyPod(t *testing.T) {
	t.Parallel()
	running := needing(1, deployed("web", 1, "", "a1"))
	running[1] += "\nstatus: {phase: Running, conditions: [{type: Ready, status: 'False'}]}"
	tell(t, []story{{
		name: "on a later node", scenario: "upgrade", cluster: join(nodes(2, "a1", "b1"), running),
		want: list("web upgrade: warning unavailable sometimes"),
	}})
}

// The neighbours fill b1 before the restart, so both pods are sure to stay on a1.
func TestAChainDoesNotCountOnRoomThatOthersHaveTaken(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name             string
		neighbours, pods int
		want, leavesOpen string
	}{
		{"a few are played", 1, 2, "outage always", ""},
		{"a crowd leaves it open", 4, 5, "outage sometimes", "outage: seen; may be certain"},
	} {
		var apply []string
		for i := range c.neighbours {
			apply = append(
				apply,
				app{kind: "Deployment", name: fmt.Sprint("n", i), replicas: c.pods, cpu: 1, pod: inZone("b")}.String(),
			)
		}
		cluster := join(nodes(4, "a1"), nodes(c.neighbours*c.pods, "b1"), deployed("web", 1, "", "a1", "a1"))
		result := check(t, load(parse(t, manifest.Cluster, cluster...)), engine.Request{
			Apply: parse(t, manifest.Manifests, apply...), Scenarios: list(selection("restart+node-loss=a1")),
			Only: list(manifest.Ref{Kind: "Deployment", Namespace: "default", Name: "web"}), VerdictsOnly: true,
		}).Results[0]
		open := strings.Join(result.Open, ", ")
		if got := effects(result); !strings.HasPrefix(got, c.want) || !strings.Contains(open, c.leavesOpen) {
			t.Errorf("%s: web has %q, and leaves open %q", c.name, got, open)
		}
	}
}
