package effect_test

import (
	"os"
	"strings"
	"testing"

	"github.com/berth/berth/internal/analysis/effect"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

func TestEveryEffectIsWhole(t *testing.T) {
	for _, e := range effect.All() {
		judgedOneWay := (e.AtRest == nil) != (e.AtStep == nil) && (e.AtRest == nil) == (e.Fate == nil)
		if !judgedOneWay || e.Title == "" || e.In == nil || e.Grade == nil || e.Message == nil || effect.Named(e.Name) != e {
			t.Errorf("%s lacks a part, or shares its name", e.Name)
		}
	}
}

func TestWhatIsTrueAtRest(t *testing.T) {
	pending, blocked := effect.Pending.Bit(), effect.Blocked.Bit()
	for name, c := range map[string]struct {
		verdict control.Verdict
		want    effect.Set
	}{
		"all run":        {control.Verdict{Desired: 2, Ready: 2}, 0},
		"one waits":      {control.Verdict{Desired: 2, Ready: 1, Unscheduled: 1}, pending | effect.Incomplete},
		"none is left":   {control.Verdict{Desired: 1, Unstarted: 1}, pending | effect.Incomplete | effect.Starved},
		"one never goes": {control.Verdict{Desired: 1, Ready: 1, Blocked: 1}, blocked},
	} {
		if got := effect.Of(c.verdict) &^ effect.Alone.Bit(); got != c.want {
			t.Errorf("%s: got %b, want %b", name, got, c.want)
		}
	}
}

func TestAChainIsGradedAsItsLastPhase(t *testing.T) {
	workload := &control.Workload{Releases: []*control.Release{{Replicas: 2}}}
	for name, want := range map[report.Scenario]report.Severity{"drain+rollout": report.Error, "rollout+drain": report.Note} {
		o := effect.Occurrence{Workload: workload, Phase: scenario.Named(name).Last(), When: report.Always, Likely: true}
		if got := effect.Pending.Grade(o); got != want {
			t.Errorf("%s: a pod that always stays pending is graded %s, want %s", name, got, want)
		}
	}
}

func TestTheSchemaKnowsEveryEffect(t *testing.T) {
	schema, err := os.ReadFile("../../../docs/report.schema.json")
	var names []string
	for _, e := range effect.All() {
		if e != effect.Alone {
			names = append(names, `"`+string(e.Name)+`"`)
		}
	}
	want := `"effect": {"enum": [` + strings.Join(names, ", ") + "]"
	if err != nil || !strings.Contains(string(schema), want) {
		t.Errorf("the schema must have %s (%v)", want, err)
	}
}
