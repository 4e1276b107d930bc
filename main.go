// Command rankscope tells where the time of an MPI program went.
package main

import (
	"os"

	"github.com/rankscope/rankscope/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr)) }
