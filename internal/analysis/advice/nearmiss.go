package advice

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

// nearMiss points at the labels of the workload that a budget, which asks for these, most likely means.
func (a *adviser) nearMiss(budget *manifest.Object, wanted map[string]string) []report.Cause {
	var closest cluster.Workload
	best := 0
	for _, w := range a.view.WorkloadsIn(budget.Namespace) {
		if score := resemblance(budget.Name, wanted, w); score > best && w.Controller.Scales() {
			closest, best = w, score
		}
	}
	if best == 0 {
		return nil
	}
	return []report.Cause{cause(closest.Object, closest.Field("metadata.labels"),
		"the pods of %s %s come closest, with %s", closest.Kind, closest.Name, labels.Set(closest.Labels))}
}

// resemblance counts a label that the pods have most, then its value under another key, then a like name.
func resemblance(name string, wanted map[string]string, w cluster.Workload) int {
	score, values := 0, slices.Collect(maps.Values(w.Labels))
	for key, value := range wanted {
		switch own := w.Labels[key]; {
		case own == value:
			score += 3
		case slices.Contains(values, value):
			score += 2
		case own != "" && (strings.Contains(own, value) || strings.Contains(value, own)):
			score++
		}
	}
	if strings.HasPrefix(name, w.Name) {
		score++
	}
	return score
}
