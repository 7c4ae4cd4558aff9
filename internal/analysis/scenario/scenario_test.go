package scenario_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/report"
)

func TestTheReportKnowsEveryScenario(t *testing.T) {
	if got, want := report.Scenarios(), scenario.Names(); !slices.Equal(got, want) {
		t.Errorf("report.Scenarios() = %v, want %v", got, want)
	}
}

func TestPropertiesComeFromThePhases(t *testing.T) {
	type properties struct{ onlyDeploys, rollsOut, evicts, kills, displaces, upgrades bool }
	for name, want := range map[report.Scenario]properties{
		"deploy":            {onlyDeploys: true},
		"restart":           {},
		"drain":             {evicts: true, displaces: true},
		"upgrade":           {evicts: true, displaces: true, upgrades: true},
		"rollout+zone-loss": {rollsOut: true, kills: true, displaces: true},
		"node-loss+drain":   {evicts: true, kills: true, displaces: true},
		"drain+deploy":      {evicts: true, displaces: true},
	} {
		s := scenario.Named(name)
		got := properties{s.OnlyDeploys(), s.RollsOut(), s.Evicts(), s.Kills(), s.Displaces(), s.Upgrades()}
		if s.Name != name || got != want {
			t.Errorf("%s: got %s with %+v, want %+v", name, s.Name, got, want)
		}
	}
}

func TestNamesThatAreNoScenario(t *testing.T) {
	for _, name := range []report.Scenario{"", "reboot", "drain+", "+drain", "drain+drain+drain", "drain=node-a"} {
		if s := scenario.Named(name); s != nil {
			t.Errorf("%q gives %s", name, s.Name)
		}
	}
}

func TestTheSchemaKnowsEveryScenario(t *testing.T) {
	schema, err := os.ReadFile("../../../docs/report.schema.json")
	var names []string
	for _, name := range scenario.Names() {
		names = append(names, string(name))
	}
	want := fmt.Sprintf(`^(%s)(\\+(%[1]s))?$`, strings.Join(names, "|"))
	if err != nil || !strings.Contains(string(schema), want) {
		t.Errorf("the schema's pattern for a scenario must end in %s (%v)", want, err)
	}
}
