package otf2

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/trace"
)

const ezTrace = "EZTrace"

// EZTrace does not sign its archives, but has its own way to name threads.
var ezTraceThread = regexp.MustCompile(`^P#\d+T#\d+$`)

// noteEZTrace marks and warns of what that tool leaves out.
func noteEZTrace(d *trace.Definitions) {
	if d.Ranks > 1 {
		d.Warnings = append(d.Warnings, "EZTrace gives no clock offsets, so the times of different ranks may not agree, even on one host")
	}
	var withoutMessages []string
	for i := range d.Regions {
		r := &d.Regions[i]
		if r.Paradigm != trace.MPI {
			continue
		}
		switch r.Name {
		case "MPI_Sendrecv", "MPI_Sendrecv_replace":
			withoutMessages = append(withoutMessages, r.Name)
			fallthrough
		case "MPI_Scan", "MPI_Iscan", "MPI_Ibcast", "MPI_Igather", "MPI_Igatherv", "MPI_Iscatter", "MPI_Iscatterv",
			"MPI_Iallgather", "MPI_Iallgatherv", "MPI_Ialltoall", "MPI_Ialltoallv", "MPI_Ireduce", "MPI_Iallreduce", "MPI_Ireduce_scatter":
			r.Unrecorded = [2]bool{true, true}
		case "MPI_Start", "MPI_Startall": // it knows a request by its address, and so misses one that was copied
			r.Unrecorded = [2]bool{true, true}
		case "MPI_Put", "MPI_Accumulate":
			r.Unrecorded[trace.Sent] = true
		case "MPI_Get":
			r.Unrecorded[trace.Received] = true
		}
	}
	if slices.Sort(withoutMessages); withoutMessages != nil {
		d.Warnings = append(d.Warnings, "EZTrace records no messages for "+strings.Join(withoutMessages, " or ")+
			", so the messages between ranks may be too few")
	}
}
