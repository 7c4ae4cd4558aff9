package engine

import (
	"sync"

	"github.com/berth/berth/internal/analysis/explain"
	"github.com/berth/berth/internal/analysis/need"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// Ledger holds as data what a report's findings say in words, for a caller that goes on to work with them.
// It may be used from many goroutines, and a nil Ledger keeps nothing.
type Ledger struct {
	mu      sync.Mutex
	entries map[ledgerKey]Entry
}

type ledgerKey struct{ workload, id string }

// Entry is what lies behind one finding.
type Entry struct {
	Workload manifest.Ref
	// Reasons are its causes.
	Reasons []explain.Reason
	// Group and DependsOn are those of its result's need.
	Group, DependsOn []manifest.Ref
}

// Of returns the entry for a finding of a result.
func (l *Ledger) Of(result *report.Result, f *report.Finding) Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry := l.entries[ledgerKey{result.Workload, f.ID}]
	if len(f.Causes) == 0 {
		// A search for causes that was stopped leaves the finding without any.
		entry.Reasons = nil
	}
	return entry
}

// giveCauses words a finding's reasons, and enters them in the request's ledger.
func (r *run) giveCauses(f *report.Finding, ref manifest.Ref, reasons []explain.Reason) {
	f.Causes = explain.Told(reasons)
	l := r.Ledger
	if l == nil {
		return
	}
	entry := Entry{Workload: ref, Reasons: reasons}
	if w := r.now.Catalog.Workload(ref); w != nil && r.Judges != need.None {
		group, dependencies := r.now.Needs.Of(w).Others()
		entry.Group, entry.DependsOn = refsOf(group), refsOf(dependencies)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.entries == nil {
		l.entries = map[ledgerKey]Entry{}
	}
	// A finding is made without causes first, and may be again by a run that only compares verdicts.
	if key := (ledgerKey{ref.String(), f.ID}); len(reasons) > 0 || l.entries[key].Reasons == nil {
		l.entries[key] = entry
	}
}

func refsOf(workloads []*control.Workload) (refs []manifest.Ref) {
	for _, w := range workloads {
		refs = append(refs, w.Ref)
	}
	return refs
}
