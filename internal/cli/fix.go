package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/analysis/repair"
	"github.com/berth/berth/internal/check"
	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/output"
	"github.com/berth/berth/report"
)

type fixFlags struct {
	*jobFlags
	input     inputFlags
	from      []string
	threshold report.Severity
	// outcome only grades what is left.
	outcome        reportFlags
	write, drastic bool
}

func severities() []report.Severity {
	return []report.Severity{report.Error, report.Warning, report.Note}
}

func (a *app) fixSubcommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fix PATH...",
		Short: "Print a diff of checked repairs; --write applies it",
		Long: `Print a diff of checked repairs; --write applies it.

Each error and warning gets its least invasive fix to the manifests, checked on
top of the others: the effect is gone, and no scenario gets worse. The diff
goes to stdout. What each fix gives up, and what is left, goes to stderr. A
fix goes to a plain file, the values, the overlay or the Flux or Argo CD object:
never to a chart's templates, a base outside the overlay, or a cluster.

The exit status is that of a check of the fixed manifests.

` + a.whichCluster(),
		Example: `  # See the repairs
  berth fix deploy/

  # Apply those for errors, checked against a snapshot
  berth fix deploy/ --cluster prod.json.gz --severity error --write`,
	}
	f := &fixFlags{
		jobFlags:  a.newJobFlags(cmd, defaultShape),
		threshold: report.Warning,
		outcome:   reportFlags{failOn: report.Error},
	}
	f.input.register(cmd)
	f.scenarios.register(cmd)
	flags := cmd.Flags()
	flags.BoolVarP(&f.write, "write", "w", false, "change the files, each atomically")
	flags.Var(
		oneOf(&f.threshold, severities()),
		"severity",
		"fix the findings at this `SEVERITY` or above: error, warning or note",
	)
	flags.BoolVar(
		&f.drastic,
		"drastic",
		false,
		"let the fix of a warning or note give up a rule, a pod or a request, as that of an error may",
	)
	flags.Var(
		oneOf(&f.outcome.failOn, failOnWords()),
		"fail-on",
		"exit 1 if something at this `SEVERITY` or above is left: error, warning, note or never",
	)
	registerFrom(flags, &f.from)
	flags.StringVar(&f.baseline, "baseline", "", "leave alone the findings that this JSON `REPORT` has")
	completeFlag(cmd, "severity", severities)
	completeFlag(cmd, "fail-on", failOnWords)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		paths := f.input.paths(args)
		if len(paths) == 0 {
			return fmt.Errorf(
				"nothing to fix: give a PATH\nFor a cluster's own workloads, '%s check --live -o json' has each fix as a patch",
				a.name(),
			)
		}
		if err := readsStdinOnce(slices.Concat(paths, f.from, f.clusters.files)); err != nil {
			return err
		}
		return f.run(cmd, func(ctx context.Context, job check.Job) error { return a.fix(ctx, job, f, paths) })
	}
	return cmd
}

func (a *app) fix(ctx context.Context, job check.Job, f *fixFlags, paths []string) (err error) {
	units, err := a.readUnits(ctx, job, f.jobFlags, &f.input, paths, f.from)
	if err != nil {
		return err
	}
	files, err := repair.Open(units.Objects())
	if err != nil {
		return err
	}
	applied, left, err := units.Fix(ctx, job, repair.Choice{Threshold: f.threshold, Drastic: f.drastic}, files)
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return fmt.Errorf("%w while looking for fixes; nothing was changed", whyStopped(ctx))
	}
	if f.write {
		if err := files.Write(); err != nil {
			return err
		}
	}
	a.stderr.clear()
	if _, err := fmt.Fprint(a.stdout, output.PlainDiff(string(files.Diff()))); err != nil {
		return fmt.Errorf("writing the diff: %w", err)
	}
	for _, fixed := range applied {
		a.tellFinding("fixed", fixed.Workload, fixed.Scenario, fixed.Cluster, &fixed.Finding)
		a.tellFix("fix", fixed.Fix)
	}
	findings, advice := a.tellLeft(left, f, files), a.tellAdvice(left, f.threshold)
	a.tell("%s", fixSummary(len(applied), findings, advice, files.Changed(), f))
	for _, why := range left.Incomplete {
		a.tell("Not checked: %s.", why)
	}
	return f.outcome.status(left)
}

// tell writes a line that may hold the user's own text.
func (a *app) tell(format string, args ...any) {
	fmt.Fprintln(a.stderr, output.Plain(fmt.Sprintf(format, args...)))
}

func (a *app) tellFinding(state, workload string, scenario report.Scenario, cluster string, f *report.Finding) {
	a.tell(
		"%s %s: %s: %s (%s, on %s)",
		state,
		f.Severity,
		strings.Replace(workload, "/", " ", 1),
		f.Message,
		scenario,
		cluster,
	)
}

func (a *app) tellFix(label string, fix report.Fix) {
	a.tell("  %s: %s", label, fix.Summary)
	if fix.GivesUp != "" {
		a.tell("  gives up: %s", fix.GivesUp)
	}
	if fix.Immutable {
		a.tell("  the field is immutable: a running object must be created anew")
	}
}

// tellLeft lists the findings that the diff does not mend, each with the way out, and counts them.
func (a *app) tellLeft(r *report.Report, f *fixFlags, files *repair.Files) (count int) {
	for _, result := range r.Results {
		for _, finding := range result.Findings {
			if finding.Ignored != nil || !finding.Severity.AtLeast(f.threshold) {
				continue
			}
			count++
			a.tellFinding("unfixed", result.Workload, result.Scenario, result.Cluster, &finding)
			switch {
			case finding.FixesCutShort:
				a.tell("  the search for a fix was cut short, so one may exist; '%s check' shows the causes", a.name())
			case len(finding.Fixes) == 0:
				a.tell("  no fix passed the check; '%s check' shows the causes", a.name())
			default:
				a.tellFix("by hand", finding.Fixes[0])
				a.tell("  not written: %s", whyNotWritten(&finding, f, files))
			}
		}
	}
	return count
}

// tellAdvice lists the advice that is left, and counts it. It has no fixes, but bears on the exit status.
func (a *app) tellAdvice(r *report.Report, threshold report.Severity) (count int) {
	told := map[string]bool{}
	for _, advice := range r.Advice {
		line := fmt.Sprintf("unfixed %s: %s: %s (advice %s)",
			advice.Severity, strings.Replace(advice.Workload, "/", " ", 1), advice.Message, advice.Rule)
		if advice.Ignored == nil && advice.Severity.AtLeast(threshold) && !told[advice.Unit+line] {
			told[advice.Unit+line] = true
			a.tell("%s", line)
		}
	}
	return len(told)
}

func whyNotWritten(finding *report.Finding, f *fixFlags, files *repair.Files) string {
	best := finding.Fixes[0]
	if best.Object == "" && len(best.Creates) == 0 {
		return "berth never changes a cluster, nor an object that another owns"
	}
	for _, e := range append([]report.Edit{{Object: best.Object}}, best.Also...) {
		if why := files.Refusal(e.Object); why != nil {
			return why.Error()
		}
	}
	if len(best.Creates) > 0 && !files.MayCreate() {
		return "berth adds a new object only beside a workload in a plain file"
	}
	if finding.Severity != report.Error && !f.drastic {
		return "that is much to give up for a " + string(finding.Severity) + "; --drastic takes it"
	}
	return "it came to light after the other fixes; run this again on the fixed files"
}

func fixSummary(fixes, findings, advice int, files []string, f *fixFlags) string {
	left := fact.Count(findings, "finding")
	if advice > 0 {
		left += " and " + fact.Count(advice, "piece") + " of advice"
	}
	rest := fmt.Sprintf("Left at %s or above: %s.", f.threshold, left)
	switch made := fact.Count(fixes, "repair"); {
	case fixes+findings+advice == 0:
		return fmt.Sprintf("Nothing to fix at %s or above.", f.threshold)
	case fixes == 0:
		return "No file changes. " + rest
	case f.write:
		return fmt.Sprintf("Wrote %s to %s. %s", made, fact.List(files), rest)
	default:
		return fmt.Sprintf("%s for %s; --write applies the diff. %s", made, fact.List(files), rest)
	}
}
