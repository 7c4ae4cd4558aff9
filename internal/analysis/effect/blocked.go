package effect

import (
	"fmt"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// Blocked is a pod whose eviction is refused for ever.
var Blocked = &Effect{
	Name:   report.Blocked,
	Title:  "A pod is never evicted",
	Many:   "a drain never ends",
	In:     func(p *scenario.Phase) bool { return p.Means == scenario.Evicting },
	AtRest: func(v control.Verdict) int { return v.Blocked },
	Grade: func(o Occurrence) report.Severity {
		// Operators often hand over by themselves.
		if o.Workload.Manager == control.Custom {
			return o.byCertainty(report.Warning)
		}
		return o.byCertainty(report.Error)
	},
	Message: func(o Occurrence) string {
		hangs := o.verb("hangs", "hang")
		if o.Phase.Unit == scenario.EachNode {
			hangs += " at " + o.Target
		}
		return fmt.Sprintf("%s %s: %s%s", o.Event, hangs, blockedFate(o), o.behind())
	},
	Fate: blockedFate,
}

func blockedFate(o Occurrence) string {
	return o.who() + " " + agree(o.Pods, "is never evicted", "are never evicted")
}
