package trim

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kinds/quorum"
)

// votesIn names the quorum system that a workload's commands and environment showed it to be, or is noQuorum.
const votesIn evidence = "evidence.berth.dev/quorum"

const noQuorum = "none"

func noteQuorum(object metav1.Object, workload *kinds.Workload) {
	if quorum.Suspect(workload.Spec) >= 0 {
		system := cmp.Or(quorum.Recognise(new(*workload)), &quorum.System{Name: noQuorum})
		votesIn.note(object, system.Name)
	}
}

// Quorum returns the well-known system of which a workload's pods are voting members, or nil.
func Quorum(value runtime.Object) *quorum.System {
	if noted := votesIn.of(value); noted != "" {
		return quorum.Named(noted)
	}
	if workload, ok := kinds.Read(value); ok && quorum.Suspect(workload.Spec) >= 0 {
		return quorum.Recognise(new(workload))
	}
	return nil
}
