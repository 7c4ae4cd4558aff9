package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/report"
)

const module = "github.com/berth/berth"

// outcome is one run of a program, from its start to its exit.
type outcome struct {
	took, userCPU time.Duration
	// peak is the most resident memory in bytes, or 0 where the system does not say.
	peak   int64
	stdout []byte
}

func (s *suite) command(program string, args ...string) *exec.Cmd {
	return exec.CommandContext(s.ctx, program, args...)
}

// execute fails the measurement on an exit status above worstStatus.
func (s *suite) execute(cmd *exec.Cmd, worstStatus int) outcome {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	err := cmd.Run()
	took := time.Since(start)
	exit, ok := errors.AsType[*exec.ExitError](err)
	if err != nil && (!ok || !exit.Exited() || exit.ExitCode() > worstStatus) {
		s.Fatalf("%s: %v\n%s%s", cmd, err, tail(stdout.Bytes()), tail(stderr.Bytes()))
	}
	return outcome{took, cmd.ProcessState.UserTime(), peakMemory(cmd.ProcessState), stdout.Bytes()}
}

func tail(text []byte) []byte { return text[max(0, len(text)-2000):] }

// check runs `berth check`, which may have findings and must be complete.
func (s *suite) check(env []string, args ...string) outcome {
	cmd := s.command(s.berth(), append([]string{"check"}, args...)...)
	cmd.Dir, cmd.Env = s.dir, append(cmd.Environ(), env...)
	return s.execute(cmd, 1)
}

func (s *suite) build() string {
	path := filepath.Join(s.dir, "berth")
	s.execute(s.command("go", "build", "-o", path, module+"/cmd/berth"), 0)
	return path
}

func (s *suite) parse(text []byte) *report.Report {
	var r report.Report
	s.must(json.Unmarshal(text, &r))
	return &r
}

// noteVersion keeps the first line that a yardstick prints, for the hardware line.
func (s *suite) noteVersion(prefix, program string, args ...string) {
	line, _, _ := strings.Cut(string(s.execute(s.command(program, args...), 0).stdout), "\n")
	words := strings.Fields(line)
	s.yardsticks = append(s.yardsticks, prefix+strings.Join(words[max(0, len(words)-1):], ""))
}

func repeat(rounds int, run func() outcome) outcome {
	outcomes := make([]outcome, rounds)
	for i := range outcomes {
		outcomes[i] = run()
	}
	return median(outcomes)
}

func median(outcomes []outcome) outcome {
	slices.SortFunc(outcomes, func(a, b outcome) int { return cmp.Compare(a.took, b.took) })
	return outcomes[len(outcomes)/2]
}
