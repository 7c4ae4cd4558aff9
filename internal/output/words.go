package output

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/berth/berth/internal/fact"
	"github.com/berth/berth/internal/input/manifest"
	"github.com/berth/berth/report"
)

// plain spells out the characters with which a name could move the cursor,
// forge a line or reverse the text around it.
func plain(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, manifest.IsControl) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '\t':
			b.WriteByte(' ')
		case manifest.IsControl(r):
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Plain makes a message safe to print on a terminal, as one line.
func Plain(message string) string { return plain(message) }

// PlainLines is Plain for a message of several lines.
func PlainLines(message string) string {
	lines := strings.Split(message, "\n")
	for i, line := range lines {
		lines[i] = plain(line)
	}
	return strings.Join(lines, "\n")
}

// PlainDiff spells out the control characters of a diff, but for tabs and line ends, without which it would not apply.
func PlainDiff(diff string) string {
	var b strings.Builder
	for line := range strings.Lines(diff) {
		text := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		parts := strings.Split(text, "\t")
		for i := range parts {
			parts[i] = plain(parts[i])
		}
		b.WriteString(strings.Join(parts, "\t") + line[len(text):])
	}
	return b.String()
}

// clip shortens s to at most limit characters.
func clip(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	return string([]rune(s)[:limit-3]) + "..."
}

// count gives "1 node" or "5,000 nodes".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return thousands(n) + " " + noun + "s"
}

func thousands(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// list gives "a, b and c", or "a, b and 7 more" past the limit.
func list(items []string, limit int) string {
	// "1 more" is no shorter than the item.
	if more := len(items) - limit; more > 1 {
		return fmt.Sprintf("%s and %s more", strings.Join(items[:limit], ", "), thousands(more))
	}
	return fact.And(items)
}

// objectName turns Kind/namespace/name into "Kind namespace/name".
func objectName(ref string) string { return strings.Replace(ref, "/", " ", 1) }

// workloadName tells a workload from its namesakes in other units.
func workloadName(r *report.Result) string {
	if r.Unit == "" {
		return objectName(r.Workload)
	}
	return objectName(r.Workload) + " in " + r.Unit
}

// odds qualifies a finding that not every history has.
func odds(f *report.Finding) string {
	switch {
	case f.When == report.Always:
		return "always"
	case f.Likely:
		return "likely"
	default:
		return "only in a race"
	}
}

// place gives file:line, or the object for a cause that is the cluster's or in no file.
func place(c report.Cause) string {
	switch {
	case c.File == "" || c.InCluster:
		return objectName(c.Object)
	case c.Line == 0:
		return c.File
	default:
		return c.File + ":" + strconv.Itoa(c.Line)
	}
}

var listItem = regexp.MustCompile(`^\w+\[\d+\]$`)

// affinityTerms ends the names of an affinity's two lists. It is too long to read, and says nothing.
const affinityTerms = "DuringSchedulingIgnoredDuringExecution"

// quote gives the user's own line, or the end of the field's path where there is none.
func quote(c report.Cause) string {
	if c.InCluster {
		return setting(c)
	}
	line, keys := strings.TrimPrefix(c.Text, "- "), strings.Split(c.Field, ".")
	key, onlyOpens := strings.CutSuffix(line, ":")
	switch last := keys[len(keys)-1]; {
	case listItem.MatchString(last) &&
		(onlyOpens || strings.HasPrefix(line, "apiVersion:") || strings.HasPrefix(line, "kind:")):
		// The item's first line, such as "metadata:", would say nothing.
		if strings.Contains(last, affinityTerms) && len(keys) > 1 {
			return keys[len(keys)-2] + "." + strings.Replace(last, affinityTerms, "...", 1)
		}
		return last
	case onlyOpens && last != key && !strings.HasSuffix(last, "]") && slices.Contains(keys, key):
		return "(no " + last + ")" // the line is that of a parent
	case line != "":
		return line
	}
	if field, ok := strings.CutPrefix(c.Field, "spec.template.spec."); ok {
		return field
	}
	return c.Field
}

// setting gives a field of a cluster's object with its value. A long path keeps its end.
func setting(c report.Cause) string {
	const longestPath = 36
	field := strings.TrimPrefix(strings.TrimPrefix(c.Field, "spec.template."), "spec.")
	for len(field) > longestPath {
		first, rest, nested := strings.Cut(field, ".")
		dotIsInKey := strings.LastIndexByte(first, '[') > strings.LastIndexByte(first, ']')
		if !nested || dotIsInKey {
			break
		}
		field = rest
	}
	switch {
	case field == "":
		return ""
	case c.FieldValue == "":
		return "(no " + field + ")"
	}
	return field + ": " + c.FieldValue
}

// causeText is what a cause demands, and the key of a chart's values that sets it.
func causeText(c report.Cause) string {
	if c.Value == "" {
		return c.Message
	}
	return c.Message + " (value " + c.Value + ")"
}

// Why a finding has no fix.
const (
	noFixText    = "no fix that berth tried passed its check"
	cutShortText = "the search for a fix was cut short, so one may exist"
)

// fixNotes gives what a user must know before taking a fix.
func fixNotes(f report.Fix) []string {
	var notes []string
	if f.After != "" {
		notes = append(notes, "first: "+f.After)
	}
	if f.GivesUp != "" {
		notes = append(notes, "gives up: "+f.GivesUp)
	}
	if f.Immutable {
		notes = append(notes, "the field is immutable: a running object must be created anew")
	}
	return notes
}

func ignoredText(i *report.Ignored) string {
	text := map[report.IgnoredBy]string{
		report.ByAnnotation: "ignored by annotation",
		report.ByConfig:     "ignored by configuration",
		report.ByBaseline:   "in the baseline",
	}[i.By]
	if i.Reason != "" {
		text += ": " + i.Reason
	}
	return text
}

// commandFor is the command that applies a finding's first fix, or empty if none does.
func (o Options) commandFor(f *report.Finding) string {
	switch {
	case o.FixCommand == "" || len(f.Fixes) == 0 || len(f.Fixes[0].Patch)+len(f.Fixes[0].Creates) == 0 || f.Ignored != nil:
		return ""
	case f.Severity == report.Note:
		return o.FixCommand + " --severity note"
	}
	return o.FixCommand
}
