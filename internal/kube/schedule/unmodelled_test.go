package schedule_test

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/kube/schedule"
)

func TestUnmodelled(t *testing.T) {
	t.Parallel()
	prefers := func(expression string) pod {
		return pod{spec: "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: " +
			"[{weight: 1, preference: {matchExpressions: [{key: size, " + expression + "}]}}]}}"}
	}
	const noPreBind = "plugins: {preBind: {disabled: [{name: '*'}]}}"
	for _, s := range []situation{
		{name: "a preference that compares with a word", pod: prefers("operator: Gt, values: [large]"), says: "cannot read"},
		{name: "one that compares with a number", pod: prefers("operator: Gt, values: ['4']")},
		{name: "a profile that never binds a claim", profile: noPreBind, pod: pod{spec: mounts("data")}, says: "its preBind"},
		{name: "a pod of that profile with no claim", profile: noPreBind},
	} {
		state, p := s.alone(t)
		notes := strings.Join(schedule.Unmodelled(state.View, &p.Template.AdmittedPod), "; ")
		if (notes == "") != (s.says == "") || !strings.Contains(notes, s.says) {
			t.Errorf("%s: the notes are %q, want %q", s.name, notes, s.says)
		}
	}
}
