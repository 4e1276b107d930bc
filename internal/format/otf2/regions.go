package otf2

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/mpi"
	"github.com/rankscope/rankscope/internal/trace"
)

// region is what decoding has to know of one of the model's regions.
type region struct {
	inner       trace.SiteID // of the MPI calls that a user region makes
	isMPI       bool
	synchronous trace.Flags // that flag, if its sends have it
	requested   bool        // its one-sided transfers have a request
	sync        trace.Op    // what it does to a window, which the records do not say
	allTargets  bool        // it does that to every rank
	mayFail     bool        // it only tries to
}

func (r region) flushes() bool { return r.sync == trace.Flush || r.sync == trace.FlushLocal }

var syncOps = map[string]trace.Op{
	"MPI_Win_post": trace.WinPost, "MPI_Win_start": trace.WinStart, "MPI_Win_complete": trace.WinComplete,
	"MPI_Win_wait": trace.WinWait, "MPI_Win_test": trace.WinWait,
	"MPI_Win_flush": trace.Flush, "MPI_Win_flush_all": trace.Flush,
	"MPI_Win_flush_local": trace.FlushLocal, "MPI_Win_flush_local_all": trace.FlushLocal,
}

func describe(r trace.Region, inner trace.SiteID) region {
	if r.Paradigm != trace.MPI {
		return region{inner: inner}
	}
	about := region{inner: trace.NoSite, isMPI: true, sync: syncOps[r.Name]}
	switch r.Name {
	case "MPI_Ssend", "MPI_Issend":
		about.synchronous = trace.Synchronous
	case "MPI_Rput", "MPI_Rget", "MPI_Raccumulate", "MPI_Rget_accumulate":
		about.requested = true
	case "MPI_Win_flush_all", "MPI_Win_flush_local_all":
		about.allTargets = true
	case "MPI_Win_test":
		about.mayFail = true
	}
	return about
}

var (
	// anySpelling has room for a Fortran symbol, a large-count form and a signature.
	anySpelling = regexp.MustCompile(`^(?:int )?(?i:mpi_([a-z])(\w*?)(?:_c)?_*) *(?:\(|$)`)
	cSpelling   = regexp.MustCompile(`^MPI_(T_)?[A-Za-z][a-z0-9_]*$`)
)

// mpiName gives the name of the C function that a region's name stands for, or "".
func mpiName(name string) string {
	if parts := anySpelling.FindStringSubmatch(name[:min(len(name), 64)]); parts != nil {
		if f, known := mpi.Lookup("MPI_" + strings.ToUpper(parts[1]) + strings.ToLower(parts[2])); known {
			return f.Name
		}
	}
	if cSpelling.MatchString(name) {
		return strings.TrimSuffix(name, "_c")
	}
	return ""
}

// defineRegions makes one region of all that have the same name, and a site of each user region.
func (r *run) defineRegions(g *globals) {
	// Some producers mark no function as MPI's, and version 1.0 could mark only collectives.
	marked := slices.ContainsFunc(g.regions, func(d regionDef) bool { return d.isMPI }) && (r.major > 1 || r.minor > 0)
	byName := map[string]trace.RegionID{}
	var files []string
	for _, d := range g.regions {
		made := trace.Region{Name: g.text(d.name)}
		switch {
		case r.extras != nil:
			if d.isMPI {
				made.Paradigm = trace.MPI
			}
		case made.Name == "":
			made.Name = "(unnamed)"
		case d.isMPI || !marked:
			if name := mpiName(made.Name); name != "" {
				made = trace.Region{Name: name, Paradigm: trace.MPI}
			} else if d.isMPI && strings.HasPrefix(made.Name, "MPI") {
				made.Paradigm = trace.MPI
			}
		}
		id, known := byName[made.Name]
		if !known {
			id = trace.RegionID(len(r.definitions.Regions))
			byName[made.Name] = id
			r.definitions.Regions, files = append(r.definitions.Regions, made), append(files, g.text(d.file))
		} else if made.Paradigm == trace.MPI {
			r.definitions.Regions[id] = made
		}
		if files[id] != g.text(d.file) {
			files[id] = "" // functions of one name in several files
		}
		r.regionIDs.set(d.id, id)
	}
	for id, made := range r.definitions.Regions {
		inner := trace.NoSite
		if made.Paradigm != trace.MPI {
			inner = r.site(trace.Frame{Function: made.Name, File: files[id]})
		}
		r.regions = append(r.regions, describe(made, inner))
	}
}

// site gives the site that has one frame. An archive of rankscope's own brings its sites with it.
func (r *run) site(frame trace.Frame) trace.SiteID {
	if r.extras != nil {
		return trace.NoSite
	}
	id, known := r.siteIDs[frame]
	if !known {
		id = trace.SiteID(len(r.definitions.Sites))
		r.siteIDs[frame] = id
		r.definitions.Sites = append(r.definitions.Sites, trace.Site{Frames: []trace.Frame{frame}})
	}
	return id
}
