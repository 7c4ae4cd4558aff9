package cli

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	root := (&app{}).rootCommand()
	for _, cmd := range append(root.Commands(), root) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s --help shows no example of it", cmd.CommandPath())
		}
	}
}

func TestTimeoutEndsAReadThatNeverWould(t *testing.T) {
	stdin, writer := io.Pipe()
	defer writer.Close()
	var stdout, stderr bytes.Buffer
	status := Main([]string{"berth", "check", "-", "--timeout", "20ms", "--config", ""}, stdin, &stdout, &stderr)
	if want := "berth: timed out after 20ms while reading the manifests\n"; status != 3 || stderr.String() != want {
		t.Errorf("status %d and %q, want 3 and %q", status, stderr.String(), want)
	}
}

func TestControlCharactersStayText(t *testing.T) {
	const node = `{apiVersion: v1, kind: Node, metadata: {name: a, labels: {k: "\u009b\u202e"}}}`
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a, odd: 1}]}}"
	for _, tt := range []struct{ name, content, command, want string }{
		{"a warning", pod, "check", `a\nforged.yaml:1`},
		{"an error", "a: [", "check", `a\nforged.yaml:1`},
		{"a snapshot", node, "snapshot --cluster", `\u009b\u202e`},
	} {
		file := filepath.Join(t.TempDir(), "a\nforged.yaml")
		if err := os.WriteFile(file, []byte(tt.content), 0o600); err != nil {
			t.Skipf("no such file name here: %v", err)
		}
		var out bytes.Buffer
		Main(append(strings.Fields("berth "+tt.command), file), nil, &out, &out)
		if text := out.String(); !strings.Contains(text, tt.want) || strings.Contains(text, "\nforged") {
			t.Errorf("%s is %q, want %s in it and no forged line", tt.name, text, tt.want)
		}
	}
}

func TestProgress(t *testing.T) {
	const wipe = "\r\x1b[K"
	for _, tt := range []struct {
		name    string
		columns int
		want    string
	}{
		{"a terminal gets it late, seldom, cut to its width, and wiped", 12, wipe + "2 of a long" + wipe + "warning\n"},
		{"a pipe never does", 0, "warning\n"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var out bytes.Buffer
				line := newStatusLine(&out)
				line.columns = tt.columns
				line.progress("%d of a long job", 1)
				time.Sleep(progressDelay)
				line.progress("%d of a long job", 2)
				line.progress("%d of a long job", 3)
				_, _ = io.WriteString(line, "warning\n")
				line.clear()
				if out.String() != tt.want {
					t.Errorf("got %q, want %q", out.String(), tt.want)
				}
			})
		})
	}
}

func TestFixCommand(t *testing.T) {
	for _, tt := range []struct {
		name string
		args []string
		want string
	}{
		{"the same question", []string{"a.yaml", "--shape=ha,hosted", "--live", "-n", "shop", "-v"}, "berth fix a.yaml --shape ha,hosted --live --namespace shop"},
		{"words that a shell would split", []string{"it's here.yaml", "--cluster=a b", "--cluster=c"}, `berth fix 'it'\''s here.yaml' --cluster 'a b' --cluster c`},
		{"an update and an upgrade", []string{"new.yaml", "--from=old.yaml", "--upgrade-replace", "--upgrade-surge=1"}, "berth fix new.yaml --from old.yaml --upgrade-replace --upgrade-surge 1"},
		{"no secrets", []string{"chart", "--set", "password=p", "--token", "t", "--live=false"}, "berth fix chart"},
		{"stdin", []string{"-"}, ""},
		{"the cluster's own workloads", []string{"--live"}, ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			a := &app{}
			flags := a.checkCommand().Flags()
			if err := flags.Parse(tt.args); err != nil {
				t.Fatal(err)
			}
			if got := a.fixCommand(flags.Args(), flags); got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}
