package search_test

import (
	"runtime"
	"testing"
	"weak"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/analysis/search"
)

// A webhook makes an explorer for each request, and an exporter one for each round.
func TestTheNextCollectionFreesAnExplorer(t *testing.T) {
	catalog, web := catalogOf(t, "a1 b1", 2, 1, "")
	e := search.New(catalog, nil, search.Options{ZoneLabel: corev1.LabelTopologyZone})
	runtime.GC()
	e.Ask(t.Context(), search.Question{Workload: web, Scenario: scenario.Deploy})
	held := weak.Make(e)
	if runtime.GC(); held.Value() != nil {
		t.Error("something keeps it, and all that it has worked out")
	}
}
