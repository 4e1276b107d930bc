// Package pprof exports a run.
package pprof

import "github.com/rankscope/rankscope/internal/export"

// Target is this kind of export.
var Target = export.Target{Name: "pprof"}
