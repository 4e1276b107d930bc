// Package perfetto exports a run.
package perfetto

import "github.com/rankscope/rankscope/internal/export"

// Target is this kind of export.
var Target = export.Target{Name: "perfetto"}
