package samplenames

// The site of an allocation should tell one array from another. Inside xmalloc or std::vector all
// arrays have one line, so those frames are passed. But the lines of allocate_arrays are just the
// ones wanted, and its caller's line would merge them. A function is therefore taken for a wrapper
// only if its name, and where that is not enough its result, says that it makes one anonymous block.

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/symbol"
	"github.com/rankscope/rankscope/internal/trace"
)

// Return is a return address on a stack.
type Return struct {
	Module  symbol.Module
	Address uint64
}

// caller is a frame of a stack, with how well it serves as a site.
type caller struct {
	frame trace.Frame
	role  role
}

type role int

const (
	inLanguageRuntime role = iota
	inParallelRuntime
	inStandardLibrary // compiled into the program
	inWrapper
	inUserCode
)

// Allocation returns the frame that a user would call the site of an allocation, given the return
// addresses from the call of malloc, mmap or the like, innermost first. If there is nothing but
// wrappers and libraries, it is the innermost frame of the kind that is nearest to the user.
func (n *Namer) Allocation(stack []Return) (frame trace.Frame, sure bool) {
	best := caller{role: -1}
	sure = true
	for _, r := range stack {
		library := libraryRole(r.Module.Path)
		if library != inUserCode {
			continue
		}
		for _, c := range n.callers(r) {
			// Beyond the runtime's start of the program there is nobody to blame.
			if c.role > best.role && c.frame.Function != "_start" {
				best = c
			}
		}
		if sure = sure && !n.open(r.Module).failed; best.role == inUserCode {
			break
		}
	}
	if best.role >= 0 || len(stack) == 0 {
		return best.frame, sure
	}
	// Only now are libraries opened: their debug files are large, and mostly not needed.
	r := stack[max(0, slices.IndexFunc(stack, func(r Return) bool { return libraryRole(r.Module.Path) == inParallelRuntime }))]
	return n.callers(r)[0].frame, sure && !n.open(r.Module).failed
}

// callers returns the frames of one return address, innermost first; at least one.
func (n *Namer) callers(r Return) []caller {
	m := n.open(r.Module)
	if callers := m.calls[r.Address]; callers != nil {
		return callers
	}
	var places []symbol.Place
	if m.table != nil {
		places = m.table.At(r.Address - 1) // the return address may belong to the next line
	}
	if len(places) == 0 {
		places = []symbol.Place{{}}
	}
	var callers []caller
	for _, p := range places {
		callers = append(callers, caller{FrameOf(p.Frame, r.Module, r.Address), functionRole(p)})
	}
	m.calls[r.Address] = callers
	return callers
}

var (
	languageLibrary = regexp.MustCompile(`^(ld|ld-linux[\w-]*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|c\+\+|c\+\+abi|gfortran|` +
		`ifcore|ifcoremt|flang|flangrti|flang_rt\.runtime|nvf|jemalloc|tcmalloc\w*|mimalloc|tbbmalloc\w*|memkind|numa|` +
		`rankscope[\w-]*))(-[0-9a-f.]+)?\.so`)
	parallelLibrary = regexp.MustCompile(`^(mca_\w+|lib(gomp|omp|iomp5|nvomp|mpi|mpi_\w+|mpich\w*|mpicxx\w*|mpifort\w*|fmpich|` +
		`open-pal|open-rte|mca_\w+|pmix?|pmi2|uc[mpstc](_\w+)?|fabric|psm2|hwloc|ibverbs))(-[0-9a-f.]+)?\.so`)
	// These are met where the libraries are linked statically.
	languageFunction = regexp.MustCompile(`^(operator new|_gfortrani?_|__libc_|_IO_|_int_|for_alloc|_mm_malloc$|mmap(64)?$|strn?dup$)`)
	parallelFunction = regexp.MustCompile(`^(?i:p?mpi_(alloc_mem|win_allocate|init))|^(P?MPI[A-Z]*_[A-Z]|P?MPI::|ompi_|opal_|GOMP_|gomp_|__kmpc?_)`)
	standardFunction = regexp.MustCompile(`^(std|__gnu_cxx|boost|Eigen|Kokkos|thrust)::`)
)

func libraryRole(file string) role {
	switch name := path.Base(file); {
	case languageLibrary.MatchString(name):
		return inLanguageRuntime
	case parallelLibrary.MatchString(name):
		return inParallelRuntime
	}
	return inUserCode
}

func functionRole(p symbol.Place) role {
	switch {
	case languageFunction.MatchString(p.Function):
		return inLanguageRuntime
	case parallelFunction.MatchString(p.Function):
		return inParallelRuntime
	// A lambda's name starts with that of the function around it, so a user's lambda is not caught here.
	case inSystemHeader(p.File) || standardFunction.MatchString(p.Function):
		return inStandardLibrary
	case isWrapper(p.Function, p.ReturnsBuffer):
		return inWrapper
	}
	return inUserCode
}

var (
	templateArguments = regexp.MustCompile(`<[^<>]*>`)
	wordOfName        = regexp.MustCompile(`[0-9]+[dD]?|[A-Z]+[a-z]*|[a-z]+`)
	likeMalloc        = regexp.MustCompile(`^([a-z]{0,5}(m|c|re)alloc|[xpevs]alloc|[a-z]*memalign|x?strdup|xmmap|snew|srenew)$`)
	allocatorClass    = regexp.MustCompile(`^(.*allocator|memory|mem|(my|mem|memory)?(pool|arena|page|poolchunk))$`)
	// These words say nothing of what a block is for.
	neutralWord = regexp.MustCompile(`^([0-9]+d?|[a-z]|aligned|align|safe|checked|check|try|my|or|die|zero|zeroed|raw|impl|` +
		`bytes|array|double|float|real|int|integer|long|complex|dp|sp)$`)
	containerWord = regexp.MustCompile(`^(matrix|mat|vector|vec|buffer|buf|block|tensor|mem|memory)$`)
)

// isWrapper says whether a function's job is to get one block for its caller.
func isWrapper(function string, returnsBuffer bool) bool {
	for strings.Contains(function, "<") && templateArguments.MatchString(function) {
		function = templateArguments.ReplaceAllString(function, "")
	}
	scopes := strings.Split(function, "::")
	var allocates, makes, namesContainer, namesPurpose, qualified bool
	words := wordOfName.FindAllString(scopes[len(scopes)-1], -1)
	for _, word := range words {
		switch word = strings.ToLower(word); {
		case likeMalloc.MatchString(word) && word != "prealloc":
			// malloc_arrays is another matter.
			if !strings.HasSuffix(words[len(words)-1], "s") || returnsBuffer {
				return true
			}
		case word == "alloc" || word == "allocate" || word == "reallocate" || word == "new":
			allocates = true
		case word == "create" || word == "make" || word == "grow" || word == "resize" || word == "get":
			makes = true
		case neutralWord.MatchString(word):
			qualified = true
		case containerWord.MatchString(word):
			namesContainer = true
		default:
			namesPurpose = true
		}
	}
	// In Fortran the scope is a module, and one called memory may well hold allocate_fields.
	if len(scopes) > 1 && allocatorClass.MatchString(strings.ToLower(scopes[len(scopes)-2])) && (allocates || makes) &&
		(!namesPurpose || makes && returnsBuffer) {
		return true
	}
	if returnsBuffer {
		return allocates || makes && !namesPurpose
	}
	// A class's plain allocate makes all of its arrays.
	return allocates && !namesPurpose && !namesContainer && qualified
}
