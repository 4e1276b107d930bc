// Package otf2 exports a run.
package otf2

import "github.com/rankscope/rankscope/internal/export"

// Target is this kind of export.
var Target = export.Target{Name: "otf2"}
