// Package trace is the model of a run that all analyses read, whatever format it came from.
//
// A Run has Definitions, which are small and held in memory, and data for each rank, which is read on
// demand and refers to the definitions by index. So an analysis can visit any ranks, in any order and
// from several goroutines, in memory that does not follow their number.
package trace

import (
	"fmt"
	"path"
	"strings"
	"time"
)

// Rank numbers a process. With MPI it is the rank in MPI_COMM_WORLD.
type Rank int32

// Time is nanoseconds since the run's first event. Process.Clock says how well it agrees between hosts.
type Time int64

// Sub returns how long after u the time t is.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t - u) }

// RegionID is an index into Definitions.Regions.
type RegionID int32

// SiteID is an index into Definitions.Sites, or NoSite.
type SiteID int32

// NoSite stands for a call site that the source does not know.
const NoSite SiteID = -1

// MaxRanks is the most processes that a run may have.
const MaxRanks = 1 << 22

// MaxDepth is the most regions that may be open on a thread at once.
const MaxDepth = 1 << 20

// LongestRun bounds a plausible duration, far enough below the range of int64 for sums over ranks.
const LongestRun = 5 * 365 * 24 * time.Hour

// Run is a recorded run. Its methods may be called from several goroutines at once.
type Run interface {
	Definitions() *Definitions
	// Process reads the totals of a rank. An error concerns that rank alone; for one that is not in
	// Definitions.Recorded it names what is missing.
	Process(Rank) (*Process, error)
	// Streams opens the events of one of Definitions.Recorded. A rank that was not traced has none.
	Streams(Rank) (Streams, error)
}

// Definitions is what all ranks of a run share.
type Definitions struct {
	Path   string // where the run was read from
	Format Format
	// Sources are the files and folders of another tool's trace, which need not lie beside Path or be named after it.
	Sources []string
	// Producer is the tool that wrote a trace of another format, such as "Score-P 8.1"; "" if unknown.
	Producer string
	Command  []string // what was run; nil if unknown
	Started  time.Time
	Ending   *Ending // nil if the job is still running, or nobody saw it end
	// Stop is set if the job was ended from outside.
	Stop *Stop
	// Growing says that the job may still be recording, so two readers need not find the same.
	Growing bool

	Origin time.Time // the time of day at Time 0
	// ClockOrigin is what the first rank's clock read at Time 0, in nanoseconds.
	ClockOrigin int64
	Traced      bool // some rank has events
	// EventsOnly says that the source keeps no totals. A Process then lacks Transfers, Messages, Unsized, Paused
	// and its threads' Calls, all of which analysis/totals works out from the events.
	EventsOnly bool
	// Untimed says that the source has the order of each thread's events but not their times, which are all 0.
	Untimed bool

	Ranks    int
	Recorded []Rank // the ranks of which there is anything to read, ascending

	Regions []Region // no two have the same name
	Sites   []Site   // no two have the same frames
	Metrics []MetricDefinition
	// Names has what the source calls its objects, such as the paths of files. Most have no name.
	Names map[ObjectID]string
	// Groups has the members of communicators, windows and files, where the source lists them. Otherwise only
	// Create events tell. World need not be there.
	Groups map[ObjectID]Group

	Sampling *Sampling // nil if the run was not sampled

	// Warnings name whatever makes results poorer than they look, for the user to read.
	Warnings []string
}

// Format names the way in which a run is stored.
type Format string

const (
	Native Format = "rankscope"
	OTF2   Format = "OTF2"
	DUMPI  Format = "DUMPI"
	Perf   Format = "perf.data" // it has samples, and no calls
)

// Group lists the world ranks of an object's members, in the order of their ranks in it. Objects may share the lists.
type Group struct {
	Members []Rank
	Second  []Rank // the other group of an intercommunicator, whose events have the flag SecondGroup
}

// Ending is how the command ended.
type Ending struct {
	At       time.Time
	ExitCode int
	Signal   string // such as "SIGTERM"; "" if it exited
}

// Stop is a signal that was sent to the whole job.
type Stop struct {
	At     time.Time
	Signal string
	OnHang bool // rankscope sent it, because no rank made progress
}

// MetricDefinition describes a quantity that Metric events read.
type MetricDefinition struct {
	Name, Unit  string
	Real        bool // its values are float64, not int64
	Accumulated bool // each value is a total so far
}

// Paradigm is the programming model to which a region belongs.
type Paradigm uint8

const (
	User Paradigm = iota // the program's own code: a timer or a function
	MPI
)

// Region is something that a thread enters and leaves. The name of an MPI region is that of the C
// function, under which package mpi knows it.
type Region struct {
	Name     string
	Paradigm Paradigm
	// Unrecorded says, by Direction, that its calls move payload for which the source may have no event.
	Unrecorded [2]bool
}

// Site is a place from which a region is entered, and perhaps its callers: innermost first, never empty.
type Site struct {
	Frames []Frame
}

// Frame is a place in the code. Fields that are unknown are zero.
type Frame struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	// Module and Offset tell places apart where there is no line.
	Module string `json:"module,omitempty"`
	Offset uint64 `json:"offset,omitempty"`
}

// Place writes where a frame is, briefly: "halo.c:88", or where there is no line "libsolver.so+0x1a2b" or "halo.c".
func (f Frame) Place() string {
	switch {
	case f.Line > 0:
		return fmt.Sprintf("%s:%d", path.Base(f.File), f.Line)
	case strings.Contains(f.Module, "/mpi4py/MPI."): // its file's name is long, and does not say whose it is
		return fmt.Sprintf("mpi4py+%#x", f.Offset)
	case f.Module != "":
		return fmt.Sprintf("%s+%#x", path.Base(f.Module), f.Offset)
	case f.File != "":
		return path.Base(f.File)
	}
	return "unknown"
}

// String writes "halo.c:88 in exchange".
func (f Frame) String() string {
	if f.Function == "" {
		return f.Place()
	}
	return f.Place() + " in " + f.Function
}

// Frames returns a site's frames; NoSite has one, of which nothing is known.
func (d *Definitions) Frames(site SiteID) []Frame {
	if site == NoSite {
		return []Frame{{}}
	}
	return d.Sites[site].Frames
}
