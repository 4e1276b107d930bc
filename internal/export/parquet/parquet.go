// Package parquet exports a run.
package parquet

import "github.com/rankscope/rankscope/internal/export"

// Target is this kind of export.
var Target = export.Target{Name: "parquet"}
