// Berth says whether Kubernetes workloads deploy, roll out, drain and survive
// the loss of a node or zone. Installed as kubectl-berth, it is a kubectl plugin.
package main

import (
	"os"

	"github.com/berth/berth/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args, os.Stdin, os.Stdout, os.Stderr)) }
