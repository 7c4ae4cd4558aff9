package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"
)

type verdict string

const (
	met        verdict = "met"
	missed     verdict = "**missed**"
	unmeasured verdict = "not measured"
)

func metIf(holds bool) verdict {
	if holds {
		return met
	}
	return missed
}

type row struct {
	work, target, measured string
	verdict                verdict
}

func table(rows []row) string {
	var text strings.Builder
	text.WriteString("| work | target | measured | result |\n|---|---|---|---|\n")
	for _, r := range rows {
		fmt.Fprintf(&text, "| %s | %s | %s | %s |\n", r.work, r.target, r.measured, r.verdict)
	}
	return text.String()
}

func (s *suite) hardware() string {
	parts := []string{fmt.Sprintf("%d cores", runtime.NumCPU())}
	if model := procField("/proc/cpuinfo", "model name"); model != "" {
		parts[0] += " of " + model
	}
	kibibytes, err := strconv.ParseFloat(strings.TrimSuffix(procField("/proc/meminfo", "MemTotal"), " kB"), 64)
	if err == nil {
		parts = append(parts, fmt.Sprintf("%.0f GiB of memory", kibibytes/(1<<20)))
	}
	parts = append(parts, runtime.GOOS+"/"+runtime.GOARCH, runtime.Version())
	return "Measured on " + strings.Join(append(parts, s.yardsticks...), ", ") + "."
}

// procField is empty on a system without /proc.
func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	if match := regexp.MustCompile(`(?m)^` + name + `\s*:\s*(.*)$`).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

const tableStart, tableEnd = "<!-- bench:start -->\n", "<!-- bench:end -->"

// aroundTable returns the page up to its table and from there on, markers included.
func aroundTable(page string) (before, after string, err error) {
	text, err := os.ReadFile(page)
	if err != nil {
		return "", "", err
	}
	before, rest, _ := strings.Cut(string(text), tableStart)
	_, after, found := strings.Cut(rest, tableEnd)
	if !found {
		return "", "", fmt.Errorf("%s lacks the lines %s and %s", page, strings.TrimSpace(tableStart), tableEnd)
	}
	return before + tableStart, tableEnd + after, nil
}

func rewrite(page, table string) error {
	before, after, err := aroundTable(page)
	if err != nil {
		return err
	}
	if err := os.WriteFile(page+".new", []byte(before+"\n"+table+"\n"+after), 0o644); err != nil {
		return err
	}
	return os.Rename(page+".new", page)
}

// figure gives about three digits.
func figure(value float64) string {
	switch {
	case value >= 100:
		return thousands(int(value + 0.5))
	case value >= 10:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.2f", value)
}

func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

func duration(d time.Duration) string {
	switch {
	case d >= time.Second:
		return figure(d.Seconds()) + " s"
	case d >= time.Millisecond:
		return figure(d.Seconds()*1e3) + " ms"
	}
	return figure(d.Seconds()*1e6) + " µs"
}

func mebibytes(bytes int64) string { return figure(float64(bytes)/(1<<20)) + " MiB" }

func ratio[T ~int64](a, b T) float64 { return float64(a) / float64(b) }

// against words a time beside its yardstick's.
func against(own, yardstick time.Duration) string {
	return fmt.Sprintf("%s×: %s against %s", figure(ratio(own, yardstick)), duration(own), duration(yardstick))
}
