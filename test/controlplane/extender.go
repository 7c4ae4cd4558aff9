package controlplane

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Extender has the last word in each of the scheduler's decisions.
type Extender interface {
	// Filter is given exactly the nodes that passed every filter, if there are
	// any, and returns those to keep. After an error the scheduler preempts
	// nobody, and asks again a second later.
	Filter(pod *corev1.Pod, feasible []string) ([]string, error)
	// MayPreempt is given the victims on each node where preemption would help.
	// The choice among those nodes stays with the scheduler.
	MayPreempt(pod *corev1.Pod, victims map[string][]types.UID) bool
}

// nodeVictims is the wire form of one node's victims.
type nodeVictims struct {
	Pods             []struct{ UID types.UID }
	NumPDBViolations int64
}

// ServeExtender serves an Extender on loopback, and returns the URL for SchedulerOptions.
func ServeExtender(t testing.TB, extender Extender) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The arguments and results of both verbs share their field names.
		var message struct {
			Pod                   *corev1.Pod `json:",omitempty"`
			NodeNames             []string
			NodeNameToMetaVictims map[string]nodeVictims
			Error                 string
		}
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if r.URL.Path == "/filter" {
			kept, err := extender.Filter(message.Pod, message.NodeNames)
			if message.NodeNames = append([]string{}, kept...); err != nil {
				message.Error = err.Error()
			}
		} else if !extender.MayPreempt(message.Pod, victimsByNode(message.NodeNameToMetaVictims)) {
			clear(message.NodeNameToMetaVictims)
		}
		message.Pod = nil
		_ = json.NewEncoder(w).Encode(message) // It fails only if the scheduler was stopped.
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func victimsByNode(candidates map[string]nodeVictims) map[string][]types.UID {
	victims := map[string][]types.UID{}
	for node, candidate := range candidates {
		for _, pod := range candidate.Pods {
			victims[node] = append(victims[node], pod.UID)
		}
	}
	return victims
}
