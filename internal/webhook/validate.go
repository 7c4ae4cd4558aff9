package webhook

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth/berth/internal/analysis/engine"
	"github.com/berth/berth/internal/analysis/need"
	"github.com/berth/berth/internal/check/ignore"
	"github.com/berth/berth/internal/cluster/mirror"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/internal/input/operator"
	"github.com/berth/berth/report"
)

// enforceLabel, set to true on a namespace, has errors denied there.
const enforceLabel = "berth.dev/enforce"

// checkResult says how far the check of an object went.
type checkResult string

const (
	complete  checkResult = "complete"
	partial   checkResult = "partial"
	timedOut  checkResult = "timeout"
	unchecked checkResult = "unchecked"
	skipped   checkResult = "skipped"
)

// validate warns of what berth check would find. No trouble of berth's own
// keeps an object out.
func (s *server) validate(ctx context.Context, req *admissionv1.AdmissionRequest) verdict {
	v, result := s.judgeObject(ctx, req)
	v.subject = manifest.Ref{Kind: req.Kind.Kind, Namespace: req.Namespace, Name: req.Name}.String()
	s.metrics.checks.WithLabelValues(string(result)).Inc()
	return v
}

func (s *server) judgeObject(ctx context.Context, req *admissionv1.AdmissionRequest) (verdict, checkResult) {
	if needed, err := needsCheck(req); err != nil {
		return malformed(err), unchecked
	} else if !needed {
		return verdict{}, skipped
	}
	// The last tenth is for the engine to hand over what it has found.
	ctx, cancel := context.WithTimeout(ctx, s.CheckTimeout-s.CheckTimeout/10)
	defer cancel()
	a := s.checkWithin(ctx, req)
	o, r, err := a.object, a.report, a.err
	switch {
	case ctx.Err() != nil:
		v := verdict{warnings: []string{fmt.Sprintf("berth did not finish its check in %s", s.CheckTimeout)}}
		if r != nil {
			v.warnings = append(brief(remarksOf(r, o.Ref)), v.warnings...)
		}
		return v, timedOut
	case errors.Is(err, errTestHook):
		return verdict{}, skipped
	case err != nil:
		return verdict{warnings: []string{"berth did not check this object: " + err.Error()}}, unchecked
	}

	remarks := remarksOf(r, o.Ref)
	var v verdict
	if !s.cacheIsCurrent() {
		r.Incomplete = append(r.Incomplete, staleCache)
	}
	if s.enforces(o.Namespace) && len(r.Incomplete) == 0 {
		denies := func(r remark) bool { return r.isCertainError() && a.blame(r) }
		if denied := slices.DeleteFunc(slices.Clone(remarks), func(r remark) bool { return !denies(r) }); len(denied) > 0 {
			v.refusal, v.status = errors.New(strings.Join(brief(denied), "; ")), http.StatusForbidden
			remarks = slices.DeleteFunc(remarks, denies)
		}
	}
	v.warnings = brief(remarks)
	if len(r.Incomplete) > 0 {
		v.warnings = append(v.warnings, "berth's check is incomplete: "+strings.Join(r.Incomplete, "; "))
	}
	sampled := slices.ContainsFunc(r.Results, func(r report.Result) bool { return !r.Exhaustive }) ||
		slices.ContainsFunc(r.Clusters, func(c report.Cluster) bool { return len(c.Unsettled) > 0 })
	if sampled || len(r.Incomplete) > 0 {
		return v, partial
	}
	return v, complete
}

func (s *server) enforces(namespace string) bool {
	ns := mirror.Value[*corev1.Namespace](s.store, manifest.Ref{Kind: namespaceKind, Name: namespace})
	return ns != nil && ns.Labels[enforceLabel] == "true"
}

// answer is the outcome of one check.
type answer struct {
	object *manifest.Object
	report *report.Report
	blame  blame
	err    error
}

// checkWithin returns in time, even if the check is waiting for a lock.
func (s *server) checkWithin(ctx context.Context, req *admissionv1.AdmissionRequest) answer {
	done := make(chan answer, 1)
	go func() {
		var a answer
		defer func() {
			// This process also serves the hook that fails closed.
			if cause := recover(); cause != nil {
				s.Log.Error("a check panicked", "uid", req.UID, "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
				a = answer{err: errors.New("an internal error; see berth's log")}
			}
			done <- a
		}()
		if a.object, a.err = decodeObject(req.Object.Raw, req.Namespace); a.err == nil {
			a.report, a.err = s.reportOn(ctx, a.object)
		}
		if a.err == nil {
			a.blame = s.blameFor(ctx, req, a.object, a.report)
		}
	}()
	select {
	case a := <-done:
		return a
	case <-time.After(s.CheckTimeout):
		return answer{err: context.DeadlineExceeded}
	}
}

// errTestHook marks what berth check passes over too.
var errTestHook = errors.New("a Helm test hook")

func decodeObject(raw []byte, namespace string) (*manifest.Object, error) {
	set, err := manifest.Read("object", bytes.NewReader(raw), manifest.Options{Namespace: namespace})
	if problems := manifest.Errors(err); len(problems) > 0 {
		return nil, errors.New(problems[0].Cause)
	} else if err != nil {
		return nil, err
	}
	if len(set.TestHooks) > 0 {
		return nil, errTestHook
	}
	if len(set.Objects) != 1 {
		return nil, fmt.Errorf("it holds %d objects", len(set.Objects))
	}
	return set.Objects[0].Whole(), nil
}

func (s *server) reportOn(ctx context.Context, o *manifest.Object) (r *report.Report, err error) {
	if !s.model.loaded() {
		return nil, errors.New("the cluster is not loaded yet")
	}
	if class, ok := o.Value.(*storagev1.StorageClass); ok {
		r = s.judgeClass(o, class)
	} else if r, err = s.askEngine(ctx, o); err != nil {
		return nil, err
	}
	rules, _ := ignore.FromAnnotations(s.workloadsOf(r), []*manifest.Object{o})
	ignore.Apply(r, append(rules, s.Ignore...))
	return r, nil
}

// gatingScenarios are those that can find an error. The losses are left to
// berth check: they cost the most, and say the same at every apply.
var gatingScenarios = []engine.Selection{
	{Scenario: report.Deploy},
	{Scenario: report.Rollout},
	{Scenario: report.Restart},
	{Scenario: report.Drain},
}

// statesForAdmission lets the searches of a hard case end well within the time-out.
const statesForAdmission = 15_000

func (s *server) askEngine(ctx context.Context, o *manifest.Object) (*report.Report, error) {
	if err := s.awaitReferences(ctx, o); err != nil {
		return nil, err
	}
	select {
	case s.checks <- struct{}{}:
		defer func() { <-s.checks }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	request := s.Check
	if request.Scenarios == nil {
		request.Scenarios = gatingScenarios
	}
	applied, err := s.applying(o)
	if err != nil {
		return nil, err
	}
	// Notes are not told.
	request.Apply, request.Judges = applied, need.FirmOnly
	request.BareNotes, request.MaxStates = true, cmp.Or(request.MaxStates, statesForAdmission)
	model := s.model.current()
	if s.Shape != nil {
		model = engine.Load(s.Shape(request.Apply), s.Drivers...)
	}
	r, err := model.Check(ctx, request)
	if err == nil {
		operator.Attribute(r, applied)
	}
	// What Karpenter launches depends on the pod, and the model's pools were made without this one.
	if err == nil && s.store.Has(nodePoolKind) && slices.ContainsFunc(r.Results, lacksANode) {
		r.Incomplete = append(
			r.Incomplete,
			"Karpenter may add a node that suits this workload, which berth check --live tells",
		)
	}
	return r, err
}

func lacksANode(r report.Result) bool {
	return slices.ContainsFunc(
		r.Findings,
		func(f report.Finding) bool { return f.Effect != report.Rejected && f.Severity == report.Error },
	)
}

// workloadsOf finds the cluster's objects that a report has findings for.
func (s *server) workloadsOf(r *report.Report) []*manifest.Object {
	var objects []*manifest.Object
	for _, result := range r.Results {
		kind, rest, _ := strings.Cut(result.Workload, "/")
		namespace, name, _ := strings.Cut(rest, "/")
		o := s.store.Get(manifest.Ref{Kind: kind, Namespace: namespace, Name: name})
		if o != nil && len(result.Findings) > 0 {
			objects = append(objects, o)
		}
	}
	return objects
}
