package launch

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/portable"
	"github.com/rankscope/rankscope/internal/probe"
	"github.com/rankscope/rankscope/internal/sampler"
)

const (
	folderVariable  = "RANKSCOPE_FOLDER"
	preloadVariable = "LD_PRELOAD"
)

// plainPath matches what survives LD_PRELOAD, which splits at spaces and colons, and a launcher's remote shell.
var plainPath = regexp.MustCompile(`^[\pL\pN/._+=@,%-]+$`)

// prepare builds the probe if need be, and returns the command and environment that get it into every rank.
func prepare(folder string, j job, o Options) (command, env []string, err error) {
	library, err := probe.Library(o.Say)
	if err != nil {
		return nil, nil, err
	}
	if folder, err = portable.Abs(folder); err != nil {
		return nil, nil, err
	}
	var ours preload
	if ours.probe, err = placeLibrary(library, folder, j); err != nil {
		return nil, nil, err
	}
	var request, program string
	if o.Sampling != nil {
		request, program = o.Sampling.String(), placeProgram(folder, j)
	}
	if o.Sampling != nil && o.Sampling.Memory {
		if ours.allocators, err = placeLibrary(probe.Allocators(library), folder, j); err != nil {
			return nil, nil, err
		}
	}
	scratch := o.Scratch
	if scratch != "" {
		if scratch, err = portable.Abs(scratch); err != nil {
			return nil, nil, err
		}
	}
	settings := []string{
		preloadVariable + "=" + ours.around(os.Getenv(preloadVariable)),
		folderVariable + "=" + encodePath(folder),
		"RANKSCOPE_SCRATCH=" + encodePath(scratch),
		"RANKSCOPE_TRACE=" + strconv.FormatInt(o.TraceBytes, 10),
		"RANKSCOPE_KEEPER=" + j.keeperName(folder),
		"RANKSCOPE_HEARTBEAT_MS=" + strconv.FormatInt(heartbeat(o.HangAfter).Milliseconds(), 10),
		"RANKSCOPE_DEPTH=" + strconv.Itoa(o.Depth),
		"RANKSCOPE_SYNC=" + map[bool]string{false: "0", true: "1"}[o.Sync],
		sampler.RequestVariable + "=" + request,
		"RANKSCOPE_PROGRAM=" + encodePath(program),
	}
	command = withProbeInOptions(o.Command, ours)
	forwarding := openMPIForwarding(settings, !slices.Equal(command, o.Command))
	return command, override(os.Environ(), append(settings, forwarding...)), nil
}

// encodePath lets any path through a launcher's remote shell.
func encodePath(path string) string {
	return strings.NewReplacer("+", "%20", "%2F", "/", "~", "%7E").Replace(url.QueryEscape(path))
}

// preload has the paths of our libraries.
type preload struct {
	probe      string
	allocators string // "" unless memory is sampled
}

// around puts the probe after the user's libraries, where it and another MPI tool both see every call, and our
// allocators before them, where they see the calls of another allocator.
func (p preload) around(users string) string {
	return strings.Join(strings.FieldsFunc(p.allocators+":"+users+":"+p.probe, func(r rune) bool { return r == ' ' || r == ':' }), ":")
}

// openMPIForwarding gets the settings to other hosts, to which Open MPI passes only its own variables.
// Version 4 can start its daemons with them, and version 5 has a list of what to pass on. The other ways
// harm some jobs: mca_base_env_list aborts one that uses -x, and a fork agent cannot find a program that
// is named without "./", or has "=" in its path.
func openMPIForwarding(settings []string, preloadsByOption bool) []string {
	const agent, list = "OMPI_MCA_orte_launch_agent", "PMIX_MCA_pmdl_ompi_include_envars"
	names := cmp.Or(os.Getenv(list), "OMPI_*") + ",RANKSCOPE_*"
	if !preloadsByOption { // in some builds the list overrides -x, which would lose the user's library
		names += "," + preloadVariable
	}
	forwarding := []string{list + "=" + names}
	if !slices.ContainsFunc(settings, func(s string) bool { return !plainPath.MatchString(strings.ReplaceAll(s, ":", "")) }) {
		forwarding = append(forwarding, agent+"=env "+strings.Join(settings, " ")+" "+cmp.Or(os.Getenv(agent), "orted"))
	}
	return forwarding
}

func override(env, settings []string) []string {
	for _, setting := range settings {
		name, _, _ := strings.Cut(setting, "=")
		env = slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		env = append(env, setting)
	}
	return env
}

// withProbeInOptions adds the probe to an LD_PRELOAD that the launcher's options set for the ranks, as in
// `-x LD_PRELOAD=lib.so` and `-genv LD_PRELOAD lib.so`, which would otherwise replace ours.
func withProbeInOptions(command []string, ours preload) []string {
	command = slices.Clone(command)
	for i := 2; isLauncher(command[0]) && i < len(command); i++ {
		if !slices.Contains([]string{"-x", "-env", "-genv", "--env", "--genv"}, command[i-1]) {
			continue
		}
		if value, found := strings.CutPrefix(command[i], preloadVariable+"="); found {
			command[i] = preloadVariable + "=" + ours.around(value)
		} else if command[i] == preloadVariable && command[i-1] != "-x" && i+1 < len(command) {
			command[i+1] = ours.around(command[i+1])
		}
	}
	return command
}
