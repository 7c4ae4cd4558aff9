package schedule

import (
	"slices"

	"github.com/berth/berth/internal/cluster"
)

// templateSet holds a state's templates, and finds them without a scan, so that there may be thousands.
type templateSet struct {
	*Setup
	all []*Template
	// byLabel is nil for a state with few templates. An empty namespace or key stands for any.
	byLabel map[label][]*Template
	// carriers lists, by digest, the templates that have a term.
	carriers map[cluster.Digest][]*Template
}

type label struct{ namespace, key, value string }

// Up to this many templates, a scan is quicker than an index.
const scannedTemplates = 16

// index also tells each template which terms select it.
func (ts *templateSet) index() {
	if len(ts.all) > scannedTemplates {
		ts.byLabel = map[label][]*Template{}
		for _, t := range ts.all {
			file := func(l label) { ts.byLabel[l] = append(ts.byLabel[l], t) }
			file(label{namespace: t.Namespace})
			for key, value := range t.Labels {
				file(label{t.Namespace, key, value})
				file(label{"", key, value})
			}
		}
	}
	for _, t := range ts.all {
		for i := range t.Terms {
			ts.addCarrier(t, &t.Terms[i])
		}
	}
}

func (ts *templateSet) addCarrier(t *Template, term *cluster.Term) {
	if ts.carriers == nil {
		ts.carriers = map[cluster.Digest][]*Template{}
	}
	digest := term.Digest()
	known := ts.carriers[digest]
	if len(known) == 0 {
		for _, selected := range ts.selectedBy(term) {
			selected.selectedBy = append(selected.selectedBy, term)
		}
	}
	if len(known) == 0 || known[len(known)-1] != t {
		ts.carriers[digest] = append(known, t)
	}
}

// selectedBy returns a new list of the templates whose pods a term selects.
func (ts *templateSet) selectedBy(term *cluster.Term) []*Template {
	if term.Selector == nil {
		return nil
	}
	candidates := ts.all
	if ts.byLabel != nil {
		namespace := ""
		if term.NamespaceSelector == nil && len(term.Namespaces) == 1 {
			namespace = term.Namespaces[0]
			candidates = ts.byLabel[label{namespace: namespace}]
		}
		for key, value := range term.Selector.Equalities() {
			if fewer := ts.byLabel[label{namespace, key, value}]; len(fewer) < len(candidates) {
				candidates = fewer
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(t *Template) bool {
		return !ts.View.Selects(term, t.Namespace, t.Labels)
	})
}

// termsSelecting lists the terms, of any pod, that select the template's pods.
func (ts *templateSet) termsSelecting(t *Template) []*cluster.Term {
	terms := slices.Clip(t.selectedBy)
	for _, held := range ts.View.TermsSelecting(t.Namespace, t.Labels) {
		if slices.ContainsFunc(held.Pods, func(pod *cluster.Pod) bool { return !ts.Lifted[pod] }) {
			terms = append(terms, &held.Term)
		}
	}
	return terms
}
