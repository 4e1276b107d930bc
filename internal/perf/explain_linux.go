package perf

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/trace"
)

const (
	paranoidFile     = "proc/sys/kernel/perf_event_paranoid"
	lockedMemoryCure = "raise `ulimit -l`, or end other profilers that you run on this host"
	descriptorsCure  = "have the hard limit of open files raised (`ulimit -Hn`)"
)

// refusal is an error in whole sentences.
type refusal struct {
	sentences string
	cause     error
}

func (r *refusal) Error() string { return r.sentences }
func (r *refusal) Unwrap() error { return r.cause }

// explain finds the cause of an error in sampling a process, or with pid 0 in making the rings. The kernel has the same
// few numbers for many causes.
func (r *Recorder) explain(err error, pid int) error {
	say := func(format string, values ...any) error { return &refusal{fmt.Sprintf(format, values...), err} }
	paranoid := readNumber(r.root, 0, paranoidFile)
	built := readText(r.root, paranoidFile) != ""
	denied := err == unix.EACCES || err == unix.EPERM
	filtered := valueOf(readText(r.root, "proc/self/status"), "Seccomp") == "2" && (err == unix.EPERM || err == unix.ENOSYS && built)
	const (
		lower   = "Ask an administrator to run `sysctl kernel.perf_event_paranoid=2`"
		profile = "Start the container with `--cap-add PERFMON`, or with a seccomp profile that allows perf_event_open"
	)
	switch {
	case err == errLockedMemory:
		return say("Sampling needs a little locked memory for each CPU, and none is left. To get some, %s.", lockedMemoryCure)
	case err == unix.EMFILE:
		return say("Sampling needs a file descriptor for each thread and CPU, and the limit of %d is too low. Bind the ranks to cores, or %s.", r.kernel.mostDescriptors(), descriptorsCure)
	case err == unix.ENFILE:
		return say("Sampling needs a file descriptor for each thread and CPU, and the host has none left. Bind the ranks to cores, or have fs.file-max raised.")
	case err == unix.ESRCH:
		return say("The process ended before it could be sampled.")
	case denied && pid != 0: // sampling as such is allowed, or there would be no rings
		return say("The process may not be sampled: it is another user's, or is not dumpable, as when its program is setuid, has file capabilities or cannot be read. Run a plain, readable copy of the program as yourself.")
	case filtered && paranoid > 2:
		return say("Sampling is forbidden both by a seccomp filter, as in a container, and by kernel.perf_event_paranoid, which is %d. %s. %s on the host.", paranoid, profile, lower)
	case filtered:
		return say("Sampling is forbidden by a seccomp filter, as in a container. %s.", profile)
	case denied && paranoid > 2:
		return say("Sampling is forbidden, since kernel.perf_event_paranoid is %d. %s, which lets users sample only their own processes.", paranoid, lower)
	case denied:
		return say("Sampling is forbidden, though kernel.perf_event_paranoid allows it. Ask an administrator whether a security module such as SELinux denies perf_event_open.")
	case err == unix.ENOSYS, err == unix.ENODEV && pid == 0, !built:
		return say("This kernel has no perf events, which sampling needs. Use one built with CONFIG_PERF_EVENTS, and no sandbox or emulator such as gVisor.")
	case err == unix.EINVAL || err == unix.E2BIG || err == unix.ENOENT:
		return say("The kernel refused the event for sampling (%v). Sampling needs Linux 4.1 or later.", err)
	}
	return say("Sampling could not begin: %v.", err)
}

// explainHardware gives the note for falling back on the timer.
func (r *Recorder) explainHardware(p *plan, err error) string {
	var cause string
	switch denied := err == unix.EACCES || err == unix.EPERM; {
	case err == unix.EMFILE || err == unix.ENFILE:
		cause = "file descriptors ran short. Bind the ranks to cores, or " + descriptorsCure
	case p.method == trace.IBS && denied && !(pmu{r.root, "ibs_op"}).has("format/swfilt"):
		cause = "this kernel lets only privileged users use it. That takes CAP_PERFMON, kernel.perf_event_paranoid=1, or a kernel whose IBS has swfilt"
	case denied:
		cause = "the kernel forbids it. Ask an administrator for CAP_PERFMON, or a lower kernel.perf_event_paranoid"
	case err == unix.EBUSY:
		cause = "another profiler has the counters. End that one"
	case p.method == trace.IBS && isRefusal(err):
		cause = fmt.Sprintf("the kernel refused it (%v). Sampling one process with it needs Linux 6.2 or later", err)
	case isRefusal(err):
		cause = fmt.Sprintf("the kernel refused it (%v), as it does in most virtual machines. Use a host that is not virtual", err)
	default:
		cause = err.Error()
	}
	return fmt.Sprintf("The processor's %s was not used, so there are no latencies or cache levels: %s.", strings.ToUpper(string(p.method)), cause)
}
