package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/internal/output"
	"github.com/berth/berth/report"
)

const failNever report.Severity = "never"

func failOnWords() []report.Severity {
	return []report.Severity{report.Error, report.Warning, report.Note, failNever}
}

// reportFlags say how a report is printed, and which exit status it gives.
type reportFlags struct {
	format          output.Format
	failOn          report.Severity
	verbose, strict bool
}

func (f *reportFlags) register(cmd *cobra.Command) {
	f.format, f.failOn = output.Text, report.Error
	addGroup(cmd, groupReport, func(flags *pflag.FlagSet) {
		flags.VarP(
			oneOf(&f.format, output.Formats()),
			"output",
			"o",
			"the `FORMAT`: text, json, markdown, sarif, junit or html",
		)
		flags.BoolVarP(&f.verbose, "verbose", "v", false, "also show notes, ignored findings and every step")
		flags.Var(
			oneOf(&f.failOn, failOnWords()),
			"fail-on",
			"exit 1 at this `SEVERITY` or above: error, warning, note or never",
		)
		flags.BoolVar(&f.strict, "strict", false, "exit 3 if anything is unmodelled or not exhaustive")
	})
	completeFlag(cmd, "output", output.Formats)
	completeFlag(cmd, "fail-on", failOnWords)
}

// failing lists the severities at or above --fail-on.
func (f *reportFlags) failing() []report.Severity {
	if f.failOn == failNever {
		return nil
	}
	return failOnWords()[:slices.Index(failOnWords(), f.failOn)+1]
}

// brief reports whether notes and ignored findings are only counted.
func (f *reportFlags) brief() bool {
	return !f.verbose && (f.format == output.Text || f.format == output.Markdown)
}

// print writes the report, and returns its exit status as an error.
func (a *app) print(r *report.Report, f *reportFlags, opts output.Options) error {
	a.stderr.clear()
	opts.Color, opts.Verbose, opts.Failing, opts.Version = wantsColor(a.stdout), f.verbose, f.failing(), version()
	if err := output.Write(a.stdout, f.format, r, opts); err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	return f.status(r)
}

func (f *reportFlags) status(r *report.Report) error {
	failing := f.failing()
	unsettled := func(c report.Cluster) bool { return len(c.Unsettled) > 0 }
	incomplete := len(r.Incomplete) > 0 || f.strict && slices.ContainsFunc(r.Clusters, unsettled)
	for _, result := range r.Results {
		for _, finding := range result.Findings {
			if finding.Ignored == nil && slices.Contains(failing, finding.Severity) {
				return exitFound
			}
		}
		incomplete = incomplete || (f.strict && (!result.Exhaustive || len(result.Unmodelled) > 0))
	}
	for _, advice := range r.Advice {
		if advice.Ignored == nil && slices.Contains(failing, advice.Severity) {
			return exitFound
		}
	}
	if incomplete {
		return exitIncomplete
	}
	return nil
}

// choice is a flag whose value is one of a few words.
type choice[Word ~string] struct {
	value *Word
	words []Word
}

func oneOf[Word ~string](value *Word, words []Word) pflag.Value { return choice[Word]{value, words} }

func (c choice[Word]) Type() string   { return "string" }
func (c choice[Word]) String() string { return string(*c.value) }

func (c choice[Word]) Set(s string) error {
	if !slices.Contains(c.words, Word(s)) {
		return fmt.Errorf("want one of %s", joinWords(c.words))
	}
	*c.value = Word(s)
	return nil
}

func joinWords[Word ~string](words []Word) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = string(word)
	}
	return strings.Join(texts, ", ")
}
