package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// metrics are what a Go benchmark reported, by unit.
type metrics map[string]float64

// goBenchmark runs a package's own benchmark.
func (s *suite) goBenchmark(pkg, name string, iterations int, flags ...string) metrics {
	args := []string{"test", module + "/" + pkg, "-run=^$", "-bench=^" + name + "$", "-timeout=1h"}
	args = append(args, fmt.Sprintf("-benchtime=%dx", iterations), "-args")
	output := s.execute(s.command("go", append(args, flags...)...), 0).stdout
	reported := metrics{}
	words := strings.Fields(string(output))
	for i := 1; i < len(words); i++ {
		if value, err := strconv.ParseFloat(words[i-1], 64); err == nil {
			reported[words[i]] = value
		}
	}
	if len(reported) == 0 {
		s.Fatalf("%s was skipped:\n%s", name, tail(output))
	}
	return reported
}

// webhookBenchmark runs one of those that fail on an error in a response, a
// call to the API server or a rebuild of the model.
func (s *suite) webhookBenchmark(name string, iterations int, flags ...string) metrics {
	reported := s.goBenchmark("internal/webhook", name, iterations, flags...)
	if reported["p99-µs"] == 0 || reported["allow-p99-µs"] == 0 {
		s.Fatalf("%s reported no latency: %v", name, reported)
	}
	return reported
}

func (m metrics) p99() (hook, yardstick time.Duration) {
	return time.Duration(m["p99-µs"] * 1e3), time.Duration(m["allow-p99-µs"] * 1e3)
}

func (s *suite) validate() []row {
	m := s.webhookBenchmark("BenchmarkValidate", s.scaled(2000), fmt.Sprint("-nodes=", s.nodes))
	hook, yardstick := m.p99()
	return []row{{
		"`/validate`, with the large cluster cached and changing",
		"no rebuild of the model; 99% complete verdicts; p99 at most 20× an allow-everything handler's",
		fmt.Sprintf("no rebuild; %g%% complete; p99 %s", m["%complete"], against(hook, yardstick)),
		metIf(m["%complete"] >= 99 && hook <= 20*yardstick),
	}}
}

func (s *suite) validatePacked() (rows []row) {
	for _, nodes := range []int{12, 100} {
		m := s.webhookBenchmark("BenchmarkValidate", 100, fmt.Sprint("-nodes=", nodes), "-fill=0.85")
		hook, _ := m.p99()
		rows = append(rows, row{
			fmt.Sprintf("`/validate` of an image bump, on %d nodes at 85%%", nodes),
			"no time-out; 90% exhaustive",
			fmt.Sprintf("%g time-outs; %.1f%% of the results exhaustive, and all in %g%% of the requests; p99 %s",
				m["timeouts"], m["%exhaustive"], m["%complete"], duration(hook)),
			metIf(m["timeouts"] == 0 && m["%exhaustive"] >= 90),
		})
	}
	return rows
}

func (s *suite) mutate() []row {
	claims := s.scaled(10_000)
	hook, yardstick := s.webhookBenchmark("BenchmarkMutatePod", s.scaled(300), fmt.Sprint("-claims=", claims)).p99()
	return []row{{
		fmt.Sprintf("`/mutate-pod` at 1,000 requests a second, with %s claims cached", thousands(claims)),
		"no errors, no API calls; p99 at most 3× an allow-everything handler's",
		"no errors, no API calls; p99 " + against(hook, yardstick), metIf(hook <= 3*yardstick),
	}}
}
