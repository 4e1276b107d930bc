// Package launch runs the user's job with the probe in it, and finishes the run folder when it ends.
//
// Whatever goes wrong with recording, the job still runs. It is refused only where it could not have
// started anyway, or where the folder that the user named is in use.
package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/sampler"
)

// MaxDepth is the most callers that the probe keeps for a call.
const MaxDepth = 16

// Options says what to run and how to record it.
type Options struct {
	Command []string
	Folder  string // "" to choose a name
	Sync    bool
	Depth   int
	// TraceBytes caps the events of each launch, before compression. It is 0 for no trace.
	TraceBytes int64
	Sampling   *sampler.Request // nil for none
	Scratch    string           // a folder on each host's own disk, or ""
	// HangAfter is how long no rank may make progress before the job counts as hung, or 0 for ever.
	HangAfter  time.Duration
	KillOnHang bool
	// Say gives the user a message.
	Say func(message string)
	// Announce is told the folder before the job starts, where the launcher may kill us along with the job.
	Announce func(folder string)
	// Diagnose is told of a launch that has made no progress for HangAfter, once for each stall, while the job runs.
	Diagnose func(recording string)
}

// Outcome is the result of a run.
type Outcome struct {
	Status     Status
	Recordings []string // the folder of each MPI job, if this process is the one to report on them
}

// The exit codes that are not the job's own. The last three are those of timeout(1) and the shell.
const (
	exitRefused       = 1
	exitHung          = 124
	exitNotExecutable = 126
	exitNotFound      = 127
)

// Run runs the job. In a rank that has nothing to do afterwards it becomes the job, and does not return.
func Run(o Options) Outcome {
	j := currentJob(o.Command)
	o.Say = j.oncePerHost(o.Say)
	program, code, problem := findProgram(o.Command[0])
	if problem != "" {
		o.Say(problem)
		return Outcome{Status: Status{Code: code}}
	}
	if os.Getenv(folderVariable) != "" { // an outer `rankscope run` records this already
		return become(program, o, os.Environ())
	}
	if isSubmitter(program) {
		o.Say("a submitted job outlives this command, so it is not profiled. Put `rankscope run` inside the job's script.")
		return become(program, o, os.Environ())
	}

	folder, err := j.claimFolder(o.Folder)
	if errors.Is(err, errInUse) {
		o.Say(err.Error())
		return Outcome{Status: Status{Code: exitRefused}}
	}
	var command, env []string
	if err == nil {
		command, env, err = prepare(folder.path, j, o)
	}
	var k *keeper
	if err == nil {
		k, err = j.elect(folder.path, o)
	}
	if err != nil {
		o.Say(fmt.Sprintf("%v. The job runs without being profiled.", err))
		j.abandon(folder)
		return become(program, o, os.Environ())
	}
	if k == nil {
		return become(program, o, env)
	}

	if j.underLauncher && k.reporter {
		o.Announce(folder.path)
	}
	status, err := k.keep(program, command, env)
	if err != nil {
		j.abandon(folder)
		return cannotStart(program, o, err)
	}
	if !j.underLauncher {
		k.finishRound(status)
	} else if mayReport := k.finishUnder(status); !mayReport || !k.reporter {
		return Outcome{Status: status}
	}
	recordings := native.Launches(folder.path)
	if len(recordings) == 0 {
		if _, err := os.Lstat(filepath.Join(folder.path, native.WorkName, native.WarnedName)); err != nil {
			o.Say("nothing was recorded: " + explainNoRecording(program, o.Command, status))
		}
		j.abandon(folder)
	}
	return Outcome{status, recordings}
}

// findProgram looks a command up as the shell does.
func findProgram(name string) (path string, exitCode int, problem string) {
	path, err := exec.LookPath(name)
	switch {
	case err == nil || errors.Is(err, exec.ErrDot):
		return path, 0, ""
	case errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EISDIR):
		return "", exitNotExecutable, fmt.Sprintf("%s is not executable. Check the path, or run `chmod +x` on it.", name)
	case strings.Contains(name, "/"):
		return "", exitNotFound, fmt.Sprintf("%s: no such program. Check the path, or build the program first.", name)
	}
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		return "", exitNotFound, fmt.Sprintf("%s is not on PATH. For the one in this folder, write ./%s", name, name)
	}
	return "", exitNotFound, fmt.Sprintf("%s is not on PATH. Check its spelling, or load the module that provides it.", name)
}

// throughShell is how a shell runs a script that has no "#!" line.
func throughShell(program string, command []string) (string, []string) {
	return "/bin/sh", append([]string{"sh", program}, command[1:]...)
}

// become replaces this process with the program. It returns only if that fails.
func become(program string, o Options, env []string) Outcome {
	err := syscall.Exec(program, o.Command, env)
	if errors.Is(err, syscall.ENOEXEC) {
		shell, command := throughShell(program, o.Command)
		err = syscall.Exec(shell, command, env)
	}
	return cannotStart(program, o, err)
}

func cannotStart(program string, o Options, err error) Outcome {
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New(`its interpreter does not exist. Check its "#!" line, and that it has no Windows line ends`)
	}
	o.Say(fmt.Sprintf("cannot start %s: %v", program, err))
	return Outcome{Status: Status{Code: exitNotExecutable}}
}
