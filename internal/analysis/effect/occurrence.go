package effect

import (
	"fmt"

	"github.com/berth/berth/internal/analysis/need"
	"github.com/berth/berth/internal/analysis/scenario"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/kube/control"
	"github.com/berth/berth/report"
)

// Occurrence is what a search has learnt of one effect, as far as its grade and its words rest on it.
type Occurrence struct {
	Workload *control.Workload
	// Phase is the scenario's last.
	Phase *scenario.Phase
	// Event names what happened, as in "draining node-a". It is empty for a first deploy.
	Event string
	// Target is the node or zone of the history that is shown.
	Target string
	When   report.When
	Likely bool
	// Starves is true if default scoring can leave no pod running, or a budget unmet.
	Starves bool
	// Pods counts those with the effect in that history, and Verdict is how it ends.
	Pods    int
	Verdict control.Verdict
	// Fewest is set where other histories were counted too. Pods is then the most.
	Fewest int
	// Dip is set for the effect unavailable.
	Dip *Dip

	// Hosts counts the nodes that can hold the workload.
	Hosts func() int
	// OnlyByStorage reports whether the workload's volumes alone bring the effect about.
	OnlyByStorage func() bool
}

// Dip is the moment at which a quorum has too few pods.
type Dip struct {
	Quorum *need.Quorum
	// Left counts those that serve.
	Left int
}

// byCertainty is the usual grading: the worst where it always happens, a warning where it is likely, else a note.
func (o Occurrence) byCertainty(worst report.Severity) report.Severity {
	switch {
	case o.When == report.Always:
		return worst
	case o.Likely:
		return report.Warning
	}
	return report.Note
}

// verb gives "hangs" where it always happens, and "can hang" otherwise.
func (o Occurrence) verb(sure, bare string) string {
	if o.When == report.Sometimes {
		return "can " + bare
	}
	return sure
}

// after puts the event before what happens to the pods.
func (o Occurrence) after(fate string) string {
	if o.Event == "" {
		return fate
	}
	return "after " + o.Event + ", " + fate
}

// rolling reports whether the pods in question are the new ones of an update.
func (o Occurrence) rolling() bool {
	return o.Phase.Means == scenario.Updating || o.Phase.Means == scenario.Applying && o.Workload.Replaces()
}

// who names the pods that have the effect.
func (o Occurrence) who() string {
	if o.Fewest == 0 || o.Fewest == o.Pods {
		return o.whoAtMost()
	}
	if o.Fewest+1 == o.Pods {
		return fmt.Sprintf("%d or %s", o.Fewest, o.whoAtMost())
	}
	return fmt.Sprintf("%d to %s", o.Fewest, o.whoAtMost())
}

func (o Occurrence) whoAtMost() string {
	switch {
	case o.rolling() && o.Verdict.Outdated == "":
		return fact.Count(o.Pods, "new pod")
	case o.Verdict.Desired <= 1 && o.Pods == 1:
		return "its only pod"
	}
	return fmt.Sprintf("%d of %d pods", o.Pods, max(o.Verdict.Desired, o.Pods))
}

// behind mentions the pods that a StatefulSet holds back.
func (o Occurrence) behind() string {
	held := o.Verdict.Uncreated
	if held == 0 {
		return ""
	}
	return fmt.Sprintf(", and %s behind it %s never created", fact.Count(held, "more pod"), agree(held, "is", "are"))
}

func agree(count int, one, many string) string {
	if count == 1 {
		return one
	}
	return many
}
