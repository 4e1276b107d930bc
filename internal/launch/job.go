package launch

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/portable"
	"github.com/rankscope/rankscope/internal/tasks"
	"github.com/rankscope/rankscope/internal/trace"
)

// job says where this process stands: round the launcher, or under it as one rank of several.
type job struct {
	underLauncher bool
	rank          trace.Rank
	id            string // the same for all ranks of the job
}

func isSubmitter(program string) bool {
	return slices.Contains([]string{"sbatch", "qsub", "bsub"}, filepath.Base(program))
}

func isLauncher(program string) bool {
	name, _, _ := strings.Cut(filepath.Base(program), ".")
	return slices.Contains([]string{"mpirun", "mpiexec", "orterun", "prterun", "srun", "aprun", "jsrun", "ibrun"}, name)
}

// currentJob takes a job of one rank as round the launcher: it has nobody to agree with, and is often
// an interactive shell or a batch script.
func currentJob(command []string) job {
	task, found := tasks.Current()
	if !found || task.Count == 1 || isLauncher(command[0]) {
		return job{}
	}
	return job{underLauncher: true, rank: trace.Rank(task.Number), id: task.Job}
}

// oncePerHost keeps the ranks on a host from all saying the same thing.
func (j job) oncePerHost(say func(string)) func(string) {
	if !j.underLauncher {
		return say
	}
	return func(message string) {
		if dir, err := portable.TempDir(); err == nil {
			mark := filepath.Join(dir, fmt.Sprintf("said-%s-%.8x", j.id, sha256.Sum256([]byte(message))))
			if info, err := os.Stat(mark); err == nil && time.Since(info.ModTime()) > time.Minute {
				os.Remove(mark) // an earlier job's
			}
			if err := createNew(mark); os.IsExist(err) {
				time.Sleep(100 * time.Millisecond) // our exit must not end the job before the speaker has spoken
				return
			}
		}
		say(message)
	}
}

func createNew(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	return file.Close()
}
