package effect

import (
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// Alone is a made-up effect, of which no proof knows: just one pod runs.
var Alone = &Effect{
	Name:  "alone",
	Title: "A pod runs alone",
	In:    always,
	AtRest: func(v control.Verdict) int {
		if v.Ready == 1 {
			return 1
		}
		return 0
	},
	Grade:   func(o Occurrence) report.Severity { return o.byCertainty(report.Warning) },
	Message: func(o Occurrence) string { return o.after("it runs alone") },
	Fate:    func(Occurrence) string { return "it runs alone" },
}

func init() { all = append(all, Alone) }
