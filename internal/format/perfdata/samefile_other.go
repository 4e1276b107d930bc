//go:build !linux

package perfdata

import "github.com/rankscope/rankscope/internal/perf"

// isSameFile never holds, since perf mapped a file of a Linux machine.
func isSameFile(*perf.Mapping) bool { return false }
