package repair

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

// trouble is a finding, with whom and where it befalls.
type trouble struct {
	workload manifest.Ref
	scenario report.Scenario
	causes   []cause
	// need is nil where the workload has only the default one. group and dependsOn are the workloads that it names.
	need             *report.Need
	group, dependsOn []manifest.Ref
	*report.Finding
}

// cause is the field of an object that takes part in a conflict.
type cause struct {
	object manifest.Ref
	field  path
}

// troublesOf pairs the findings of a result with their data.
func troublesOf(result *report.Result, ledger *engine.Ledger) []trouble {
	troubles := make([]trouble, len(result.Findings))
	for i := range troubles {
		entry := ledger.Of(result, &result.Findings[i])
		troubles[i] = trouble{
			workload: entry.Workload, scenario: result.Scenario, Finding: &result.Findings[i],
			need: result.Need, group: entry.Group, dependsOn: entry.DependsOn,
		}
		for _, reason := range entry.Reasons {
			troubles[i].causes = append(troubles[i].causes, cause{reason.Object, reason.Field})
		}
	}
	return troubles
}

// played is the trouble's scenario. What a what-if brings about is judged as a deploy.
func (t trouble) played() *scenario.Scenario {
	return cmp.Or(scenario.Named(t.scenario), scenario.Deploy)
}

// phase is the one in which the trouble is judged.
func (t trouble) phase() *scenario.Phase { return t.played().Last() }

func (t trouble) losesZone() bool { return t.phase().Unit == scenario.Zone }

// blames reports whether a cause is of this kind of object, and has this key in its path. An empty word stands for any.
func (t trouble) blames(kind, key string) bool {
	return slices.ContainsFunc(t.causes, func(c cause) bool {
		return (kind == "" || c.object.Kind == kind) && (key == "" || slices.Contains(c.field, key))
	})
}

func (t trouble) blamesStorage() bool { return slices.ContainsFunc(t.causes, cause.isOfStorage) }

func (c cause) isOfStorage() bool {
	return slices.Contains([]string{"StorageClass", "PersistentVolume", "PersistentVolumeClaim"}, c.object.Kind) ||
		slices.Contains(c.field, "volumes") || slices.Contains(c.field, "volumeClaimTemplates")
}

func (c cause) equal(other cause) bool {
	return c.object == other.object && slices.Equal(c.field, other.field)
}

func sameCauses(a, b trouble) bool {
	return a.workload == b.workload && a.scenario == b.scenario && a.Effect == b.Effect &&
		slices.EqualFunc(a.causes, b.causes, cause.equal)
}

func sameConflict(a, b trouble) bool { return sameCauses(a, b) && a.When == b.When }
