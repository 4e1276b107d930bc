package tasks

import (
	"io"
	"os"
	"os/exec"
)

const death = "died: it was killed, perhaps for want of memory, or crashed"

// The witness reads a line from its task. If the pipe closes first, the task has died.
const witnessScript = `read -r _ || { printf '%s\n' "$1" >&2; true 2>/dev/null >"$2"; }`

// startWitness leaves a shell to tell of this task's death, both to the user and to the other tasks. No task could:
// MPICH's launcher answers a death by killing them all. It does that by process groups, which takes their witnesses with
// them, so only the first death is told. Where there is no witness, silence tells.
func (t *Team) startWitness() (dismiss func()) {
	witness := exec.Command("/bin/sh", "-c", witnessScript, "rankscope-witness",
		"rankscope: "+t.own.name(t.Number)+" "+death, deathPath(t.attempt, t.Number))
	witness.Stdout, witness.Stderr = os.Stdout, os.Stderr // a launcher waits for these to close
	pipe, err := witness.StdinPipe()
	if err != nil || witness.Start() != nil {
		return func() {}
	}
	return func() {
		_, _ = io.WriteString(pipe, "\n") // a signal may have ended it
		_ = witness.Wait()
	}
}
