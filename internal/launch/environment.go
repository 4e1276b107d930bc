package launch

import (
	"bytes"
	"cmp"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/probe"
)

const (
	folderVariable  = "RANKSCOPE_FOLDER"
	preloadVariable = "LD_PRELOAD"
)

// plainPath matches what survives LD_PRELOAD, which splits at spaces and colons, and a launcher's remote shell.
var plainPath = regexp.MustCompile(`^[\pL\pN/._+=@,%-]+$`)

// prepare builds the probe if need be, and returns the command and environment that get it into every rank.
func prepare(folder string, j job, o Options) (command, env []string, err error) {
	library, err := probe.Library(func() { o.Say("building the probe, which takes 10 to 20 seconds the first time") })
	if err != nil {
		return nil, nil, err
	}
	if folder, err = filepath.Abs(folder); err != nil {
		return nil, nil, err
	}
	if library, err = placeProbe(library, folder, j); err != nil {
		return nil, nil, err
	}
	scratch := o.Scratch
	if scratch != "" {
		if scratch, err = filepath.Abs(scratch); err != nil {
			return nil, nil, err
		}
	}
	settings := []string{
		preloadVariable + "=" + appendPreload(os.Getenv(preloadVariable), library),
		folderVariable + "=" + encodePath(folder),
		"RANKSCOPE_SCRATCH=" + encodePath(scratch),
		"RANKSCOPE_TRACE=" + strconv.FormatInt(o.TraceBytes, 10),
		"RANKSCOPE_KEEPER=" + j.keeperName(folder),
		"RANKSCOPE_HEARTBEAT_MS=" + strconv.FormatInt(heartbeat(o.HangAfter).Milliseconds(), 10),
		"RANKSCOPE_DEPTH=" + strconv.Itoa(o.Depth),
		"RANKSCOPE_SYNC=" + map[bool]string{false: "0", true: "1"}[o.Sync],
	}
	return withProbeInOptions(o.Command, library), override(os.Environ(), append(settings, openMPIForwarding(settings)...)), nil
}

// encodePath lets any path through a launcher's remote shell.
func encodePath(path string) string {
	return strings.NewReplacer("+", "%20", "%2F", "/", "~", "%7E").Replace(url.QueryEscape(path))
}

// appendPreload puts the probe last, where it and another MPI tool both see every call.
func appendPreload(preload, library string) string {
	entries := strings.FieldsFunc(preload, func(r rune) bool { return r == ' ' || r == ':' })
	return strings.Join(append(entries, library), ":")
}

// openMPIForwarding gets the settings to other hosts, to which Open MPI passes only its own variables.
// Version 4 can start its daemons with them, and version 5 has a list of what to pass on. The other ways
// harm some jobs: mca_base_env_list aborts one that uses -x, and a fork agent cannot find a program that
// is named without "./", or has "=" in its path.
func openMPIForwarding(settings []string) []string {
	const agent, list = "OMPI_MCA_orte_launch_agent", "PMIX_MCA_pmdl_ompi_include_envars"
	forwarding := []string{list + "=" + cmp.Or(os.Getenv(list), "OMPI_*") + "," + preloadVariable + ",RANKSCOPE_*"}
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
func withProbeInOptions(command []string, library string) []string {
	command = slices.Clone(command)
	for i := 2; isLauncher(command[0]) && i < len(command); i++ {
		if !slices.Contains([]string{"-x", "-env", "-genv", "--env", "--genv"}, command[i-1]) {
			continue
		}
		if value, found := strings.CutPrefix(command[i], preloadVariable+"="); found {
			command[i] = preloadVariable + "=" + appendPreload(value, library)
		} else if command[i] == preloadVariable && command[i-1] != "-x" && i+1 < len(command) {
			command[i+1] = appendPreload(command[i+1], library)
		}
	}
	return command
}

// placeProbe returns a path from which all ranks can load the probe. Round the launcher the run folder
// is best, since every host has to see that anyway; under it, each rank has found the cache for itself.
func placeProbe(library, folder string, j job) (string, error) {
	if j.underLauncher && loadable(library) {
		return library, nil
	}
	if copied := filepath.Join(folder, native.WorkName, filepath.Base(library)); plainPath.MatchString(copied) {
		if err := copyFile(library, copied); err != nil {
			return "", unwritable(folder, err)
		}
		if loadable(copied) {
			return copied, nil
		}
	}
	if loadable(library) {
		return library, nil
	}
	if dir, err := probe.TempDir(); err == nil {
		if copied := filepath.Join(dir, filepath.Base(library)); copyFile(library, copied) == nil && loadable(copied) {
			return copied, nil
		}
	}
	return "", errors.New("the probe cannot be loaded from the run folder, the cache or the temporary folder: " +
		"each has a space or colon in its path, or forbids running programs. Give -o another folder")
}

func loadable(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	mapping, err := syscall.Mmap(int(file.Fd()), 0, 1, syscall.PROT_READ|syscall.PROT_EXEC, syscall.MAP_PRIVATE)
	return err == nil && syscall.Munmap(mapping) == nil && plainPath.MatchString(path)
}

// copyFile never changes a file in place, since a running job may have it loaded.
func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if present, err := os.ReadFile(to); err == nil && bytes.Equal(present, data) {
		return nil
	}
	return native.ReplaceFile(to, data)
}
