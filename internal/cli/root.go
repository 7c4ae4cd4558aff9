// Package cli is berth's command line: flags in, a report out. It holds no
// placement logic. Each command has a file, and is registered in commands.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/output"
)

func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.checkCommand(),
		a.fixSubcommand(),
		a.adaptCommand(),
		a.explainCommand(),
		a.auditCommand(),
		a.capacityCommand(),
		a.snapshotCommand(),
		a.shapesCommand(),
		a.serveCommand(),
		a.watchCommand(),
		a.versionCommand(),
	}
}

// exitStatus is an error that has been told already, and only sets the status.
type exitStatus int

const (
	exitFound      exitStatus = 1
	exitUsage      exitStatus = 2
	exitIncomplete exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// app is what all commands share. Results go to stdout, all else to stderr.
type app struct {
	stdin  io.Reader
	stdout io.Writer
	stderr *statusLine
	// plugin is true under the name kubectl-berth.
	plugin bool
}

// Main runs berth, with the program's name first in args, and returns the exit status.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: newStatusLine(stderr)}
	program, args := strings.TrimSuffix(filepath.Base(args[0]), ".exe"), args[1:]
	// kubectl asks a program of this name to complete its plugin's arguments.
	if program == "kubectl_complete-berth" {
		program, args = "kubectl-berth", append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	a.plugin = program == "kubectl-berth"

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C kills

	root := a.rootCommand()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	a.stderr.clear()
	if err == nil {
		return 0
	}
	if status := exitStatus(0); errors.As(err, &status) {
		return int(status)
	}
	fmt.Fprintf(a.stderr, "berth: %s\n", output.PlainLines(strings.TrimSpace(err.Error())))
	if ctx.Err() != nil || errors.As(err, new(timedOut)) {
		return int(exitIncomplete)
	}
	return int(exitUsage)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "berth",
		Short: "Find the pods that will get stuck, before they do",
		Long: `berth says whether each workload deploys, rolls out, drains and survives the
loss of a node or zone, over every choice that the scheduler may make. It names
the lines that conflict. A live cluster is only ever read.

Exit status: 0 nothing found; 1 a finding at or above --fail-on; 2 bad usage or
unreadable input; 3 nothing found, but the check is incomplete.`,
		Example: `  # Check manifests; no cluster is needed
  berth check app.yaml

  # Ask why a pod is Pending in the current context
  berth explain pod/db-2 -n shop`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetVersionTemplate("berth {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
	})
	root.AddCommand(a.commands()...)
	root.InitDefaultCompletionCmd()
	a.finishHelp(root)
	return root
}

// name is how the user calls berth.
func (a *app) name() string {
	if a.plugin {
		return "kubectl berth"
	}
	return "berth"
}

// warn tells the user something that is no part of the result.
func (a *app) warn(message string) {
	fmt.Fprintf(a.stderr, "berth: warning: %s\n", output.Plain(message))
}
