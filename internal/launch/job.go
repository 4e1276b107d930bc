package launch

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/portable"
	"github.com/rankscope/rankscope/internal/trace"
)

// job says where this process stands: round the launcher, or under it as one rank of several.
type job struct {
	underLauncher bool
	rank          trace.Rank
	id            string // the same for all ranks of the job
}

// launchers lists what each launcher tells its ranks. Launchers nest (mpirun starts its daemons with
// srun), so the innermost comes first. The probe's job.c identifies a job in the same way.
var launchers = []struct {
	rank, size string // size is "" where the launcher does not tell
	identity   func() string
}{
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", variables("PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports")},
	{"PMI_RANK", "PMI_SIZE", pmiIdentity},
	{"PMI_ID", "", pmiIdentity}, // Hydra with -pmi-port
	{"PALS_RANKID", "", variables("PALS_APID")},
	{"FLUX_TASK_RANK", "FLUX_JOB_SIZE", variables("FLUX_JOB_ID")},
	{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", variables("SLURM_JOB_ID", "SLURM_STEP_ID")},
	{"PMIX_RANK", "", variables("PMIX_NAMESPACE")},
}

func variables(names ...string) func() string {
	return func() string {
		values := make([]string, len(names))
		for i, name := range names {
			values[i] = os.Getenv(name)
		}
		return strings.Join(values, " ")
	}
}

// pmiIdentity takes mpiexec's address from the arguments of Hydra's proxy, from which a rank descends.
// Other launchers that speak PMI name the job in a variable.
func pmiIdentity() string {
	if os.Getenv("MPI_LOCALNRANKS") == "" {
		return variables("SLURM_JOB_ID", "SLURM_STEP_ID", "PALS_APID", "FLUX_JOB_ID")()
	}
	for pid := os.Getppid(); pid > 0; pid = parentOf(pid) {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		args := append(strings.Split(string(line), "\x00"), "")
		if port, group := slices.Index(args, "--control-port"), slices.Index(args, "--pgid"); port >= 0 && group >= 0 {
			return args[port+1] + " " + args[group+1]
		}
	}
	// This is a kind of Hydra that we do not know, perhaps with a Slurm step for each host.
	return variables("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID")()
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
	for _, launcher := range launchers {
		rank, err := strconv.ParseUint(os.Getenv(launcher.rank), 10, 31)
		if err != nil {
			continue
		}
		size, _ := strconv.Atoi(os.Getenv(launcher.size))
		if isLauncher(command[0]) || launcher.size != "" && size <= 1 {
			break
		}
		digest := sha256.Sum256(fmt.Append(nil, size, " ", launcher.identity()))
		return job{underLauncher: true, rank: trace.Rank(rank), id: fmt.Sprintf("%x", digest[:5])}
	}
	return job{}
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
