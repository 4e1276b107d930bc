// Command writesources writes the probe's C sources into a folder, for the linters.
package main

import (
	"log"
	"os"

	"github.com/rankscope/rankscope/internal/probe"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: writesources DIR")
	}
	if err := probe.WriteSources(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
