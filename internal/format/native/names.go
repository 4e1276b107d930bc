package native

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/format/samplenames"
	"github.com/rankscope/rankscope/internal/symbol"
	"github.com/rankscope/rankscope/internal/trace"
)

// names is the content of names.json: what the addresses in the ranks' files stand for. With it a run
// needs the program no more.
type names struct {
	Format int `json:"format"`
	// Final is set once no rank can add a site. Until then, readers look for new ones.
	Final     bool                      `json:"final"`
	Ranks     int                       `json:"ranks"`
	Functions []string                  `json:"functions"`
	Timers    []string                  `json:"timers,omitempty"`
	Sites     []namedSite               `json:"sites"`
	Job       string                    `json:"job,omitempty"`
	Traced    bool                      `json:"traced,omitempty"`
	Sample    string                    `json:"sample,omitempty"` // what a rank that was sampled had asked for
	Clocks    []clock                   `json:"clocks"`           // the first rank's comes first
	Objects   map[trace.ObjectID]string `json:"objects,omitempty"`

	callable []string // by ranks that are running, and will be read later than this
	running  bool     // some process is known to be alive
}

// module is an ELF file as it was when the program ran.
type module struct {
	Path     string `json:"path"`
	BuildID  string `json:"build_id,omitempty"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
}

type address struct {
	Module module `json:"module"`
	Offset uint64 `json:"offset"`
}

// rawSite is a site as the probe saw it: the return addresses, innermost first.
type rawSite struct {
	Function string    `json:"function"`
	Stack    []address `json:"stack"`
	Depth    int       `json:"depth"`
}

type namedSite struct {
	rawSite
	Frames []trace.Frame `json:"frames"`
}

func (s rawSite) key() string {
	key := fmt.Sprintf("%s %d", s.Function, s.Depth)
	for _, a := range s.Stack {
		key = a.Module.appendKey(key, a.Offset)
	}
	return key
}

// appendKey adds what identifies an address in all ranks. A path is part of that only where there is no build id, and
// then as JSON would store it.
func (m module) appendKey(key string, offset uint64) string {
	if m.BuildID != "" {
		return fmt.Sprintf("%s %x@%s", key, offset, m.BuildID)
	}
	return fmt.Sprintf("%s %x@%q %d %d", key, offset, string([]rune(m.Path)), m.Size, m.Modified)
}

// siteRef is how records in one rank's file refer to a site.
type siteRef struct {
	site     uint64
	function uint32
}

func (r record) siteRef() siteRef {
	function, _ := r.function()
	return siteRef{r.Site, function}
}

func (f *rankFile) rawSites() map[siteRef]rawSite {
	modules := map[string]module{}
	for _, m := range f.modules {
		size, _ := strconv.ParseInt(m.get("size"), 10, 64)
		modified, _ := strconv.ParseInt(m.get("modified"), 10, 64)
		modules[m.get("number")] = module{m.get("path"), m.get("build_id"), size, modified}
	}
	stacks := map[uint64][]address{}
	for _, r := range f.records {
		if r.kind() != kindFrame || r.Site == 0 {
			continue
		}
		stack := stacks[r.Site]
		for len(stack) <= int(r.item()) {
			stack = append(stack, address{})
		}
		stack[r.item()] = address{modules[strconv.FormatInt(r.Count, 10)], uint64(r.Amount)}
		stacks[r.Site] = stack
	}
	sites := map[siteRef]rawSite{}
	for _, r := range f.records {
		if function, has := r.function(); has && r.kind() != kindNeed && stacks[r.Site] != nil {
			sites[r.siteRef()] = rawSite{f.functions[function], stacks[r.Site], max(1, int(f.Depth))}
		}
	}
	return sites
}

// resolver names addresses, and opens each module once.
type resolver struct {
	tables   map[module]*symbol.Table // nil for one that cannot be used
	problems []string
}

func (r *resolver) table(m module) *symbol.Table {
	table, tried := r.tables[m]
	if tried || m.Path == "" {
		return table
	}
	table, err := symbol.Open(m.identity(), symbol.Options{})
	if err != nil {
		r.problems = append(r.problems, fmt.Sprintf("some call sites are shown as offsets, for want of the file that ran: %v", err))
	}
	r.tables[m] = table
	return table
}

func (r *resolver) close() {
	for _, table := range r.tables {
		if table != nil {
			table.Close()
		}
	}
}

// name resolves a site. It is not sure if a module could not be read, as that may succeed elsewhere.
func (r *resolver) name(site rawSite) (frames []trace.Frame, sure bool) {
	sure = true
	callee := site.Function
	for i, a := range site.Stack {
		if i > 0 && strings.HasPrefix(path.Base(a.Module.Path), "libc.so") { // it started the program or the thread
			break
		}
		var found []symbol.Frame
		if table := r.table(a.Module); table != nil {
			found = table.Call(a.Offset, callee)
		} else if a.Module.Path != "" {
			sure = false
		}
		if len(found) == 0 {
			found = []symbol.Frame{{}}
		}
		for _, f := range found {
			frames = append(frames, samplenames.FrameOf(f, a.Module.identity(), a.Offset))
		}
		callee = ""
	}
	return slices.Clip(frames[:min(len(frames), site.Depth)]), sure
}

func (m module) identity() symbol.Module {
	return symbol.Module{Path: m.Path, BuildID: m.BuildID, Size: m.Size, ModTime: m.Modified}
}
