package tasks

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/procfs"
)

// Task is a process's place among those that a launcher has started.
type Task struct {
	Number int
	Count  int    // 0 if the launcher does not tell
	Job    string // the same for all of them, and fit for a file's name
}

// Current reads the launcher's variables. A batch script, which Slurm gives a number and no count, is no task.
func Current() (task Task, found bool) {
	for _, launcher := range launchers {
		number, err := strconv.ParseUint(os.Getenv(launcher.rank), 10, 31)
		if err != nil {
			continue
		}
		count, _ := strconv.Atoi(os.Getenv(launcher.size))
		digest := sha256.Sum256(fmt.Append(nil, count, " ", launcher.identity()))
		return Task{int(number), count, fmt.Sprintf("%x", digest[:5])}, launcher.size == "" || count > 0
	}
	return Task{}, false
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

// parentOf returns 0 if it cannot tell.
func parentOf(pid int) int {
	stat, _ := procfs.Read(pid)
	return stat.Parent
}
