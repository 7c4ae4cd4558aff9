package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/berth/berth/internal/kube/schedule"
)

// For a pod that lacks only room, sums decide who is spared. With a host port that nobody else has, the filters do.
func TestSumsPickTheSameVictimsAsTheFilters(t *testing.T) {
	preempted := 0
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		size := func(most int) string {
			return asks(fmt.Sprintf("cpu: %d00m, memory: %d00Mi", 1+random.IntN(most), 1+random.IntN(most)))
		}
		var s situation
		for i := range 12 {
			priority := fmt.Sprint("priority: ", -random.IntN(3))
			s.running = append(s.running, pod{on: []string{"a1", "a2", "b1"}[i%3], spec: priority, container: size(12)})
		}
		wanted := size(35)
		protected := func(p *schedule.Pod, _ []*schedule.Pod) bool { return p.Index%3 == 0 }
		choices := func(ports string) (words []string) {
			s.pod.container = wanted + ports
			state, p := s.amongAll(t)
			preemptions, _ := state.Preemptions(p, schedule.Preemptor{Guard: protected})
			for _, one := range preemptions {
				for _, victim := range one.Victims {
					words = append(words, fmt.Sprint(victim.Index, "@", one.Node))
				}
				words = append(words, "or")
			}
			return words
		}
		bySums, byFilters := choices(""), choices(", ports: [{containerPort: 80, hostPort: 80}]")
		if preempted += min(len(bySums), 1); !slices.Equal(bySums, byFilters) {
			t.Errorf("seed %d: sums pick %v, and the filters %v", seed, bySums, byFilters)
		}
	}
	if preempted < 20 {
		t.Errorf("only %d pods preempt", preempted)
	}
}
