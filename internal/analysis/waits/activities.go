package waits

import (
	"fmt"
	"strings"
	"sync"

	"github.com/rankscope/rankscope/internal/trace"
)

// Activity is something that a rank spends time on, and that is told apart from others when ranks are compared.
type Activity struct {
	Kind ActivityKind
	// Name is that of a region, "MPI_Send at halo.c:88", or "between halo.c:88 and solve.c:41". Several may share one.
	Name   string
	Region trace.RegionID // of a region or a call; may be NoRegion
	Site   trace.SiteID   // of a call
	Parent *Activity      // the region that it is in, or nil
	next   *Activity      // the call at which a Between ends, or nil
	id     int32
}

// ActivityKind says how an activity is known.
type ActivityKind uint8

const (
	InRegion ActivityKind = iota // the time in a timer or function itself, reached by one call path
	Between                      // the time outside any region between two MPI calls
	InCall                       // the time in an MPI call that was no wait
	Untraced                     // a pause, or lost events
)

// Word is what JSON and CSV call the kind.
func (k ActivityKind) Word() string { return [...]string{"region", "between", "mpi", "untraced"}[k] }

// Phrase makes the name of an activity of this kind fit after "rank 2's".
func (k ActivityKind) Phrase(name string) string {
	return [...]string{"work in ", "work ", "time in ", ""}[k] + name
}

type activityKey struct {
	kind   ActivityKind
	region trace.RegionID
	site   trace.SiteID
	// These are the parent of a region or call, and the calls before and after a Between. Either may be nil.
	first, second *Activity
}

// activities are those of all ranks.
type activities struct {
	sync.Mutex
	*trace.Definitions
	byKey map[activityKey]*Activity
}

func (all *activities) intern(key activityKey) *Activity {
	all.Lock()
	defer all.Unlock()
	a := all.byKey[key]
	if a != nil {
		return a
	}
	a = &Activity{Kind: key.kind, Region: key.region, Site: key.site, id: int32(len(all.byKey))}
	switch key.kind {
	case InRegion:
		a.Name, a.Parent = all.Regions[key.region].Name, key.first
	case InCall:
		a.Parent = key.first
		a.Name = Function(all.Definitions, a) + Where(all.Definitions, a)
	case Between:
		a.Name, a.next = all.nameBetween(key.first, key.second), key.second
	default:
		a.Name = "time that was not traced"
	}
	all.byKey[key] = a
	return a
}

func (all *activities) nameBetween(before, after *Activity) string {
	place := func(call *Activity) string {
		if frames := all.Frames(call.Site); frames[0].Line > 0 {
			return placeOf(frames)
		}
		return call.Name
	}
	switch {
	case before == nil && after == nil:
		return "outside MPI"
	case before == nil:
		return "before " + place(after)
	case after == nil:
		return "after " + place(before)
	}
	return fmt.Sprintf("between %s and %s", place(before), place(after))
}

// placeOf names the outermost frame that was kept as well, which tells the callers of a wrapper apart.
func placeOf(frames []trace.Frame) string {
	if len(frames) > 1 {
		return fmt.Sprintf("%s (from %s)", frames[0].Place(), frames[len(frames)-1].Place())
	}
	return frames[0].Place()
}

// Function names the MPI function of a call.
func Function(d *trace.Definitions, call *Activity) string {
	if call.Region == trace.NoRegion {
		return "a call that was not traced"
	}
	return d.Regions[call.Region].Name
}

// Where says where a call is, after a space, as well as the trace allows: " at halo.c:88", " in exchange" or "".
func Where(d *trace.Definitions, call *Activity) string {
	switch frames := d.Frames(call.Site); {
	case frames[0].Line > 0:
		return " at " + placeOf(frames)
	case call.Parent != nil:
		return " in " + call.Parent.Name
	case frames[0].Offset != 0 && frames[0].Function != "":
		return fmt.Sprintf(" in %s (%#x)", frames[0].Function, frames[0].Offset)
	case frames[0].Offset != 0:
		return " at " + frames[0].Place()
	case frames[0].Function != "":
		return " in " + frames[0].Function
	}
	return ""
}

// answersTo reports whether --what-if means an activity by a name: its own, its function's, or that of a region around it.
func (a *Activity) answersTo(d *trace.Definitions, name string) bool {
	if a.Kind == InCall && a.Region != trace.NoRegion && strings.EqualFold(d.Regions[a.Region].Name, name) {
		return true
	}
	for ; a != nil; a = a.Parent {
		if a.Name == name {
			return true
		}
	}
	return false
}
