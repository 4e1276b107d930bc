package launch

import (
	"io"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/portable"
	"github.com/rankscope/rankscope/internal/procfs"
)

// CourierFlag is the hidden flag that makes `rankscope run` call Courier.
const CourierFlag = "as-courier"

// A courier brings files home from this host's scratch disk when the keeper cannot. After a crash the keeper
// has to exit before the launcher will end the other ranks, or is killed along with them. So a second process waits
// outside the job's session, and acts when the keeper is gone. It finds the files by itself, since the keeper may be
// killed before it has heard of them.
func startCourier(folder, scratch string) {
	self, _ := os.Executable()
	folder, _ = portable.Abs(folder)
	scratch, _ = portable.Abs(scratch)
	command := exec.Command(self, "run", "--"+CourierFlag)
	command.Dir, command.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	orders, err := command.StdinPipe()
	if err != nil || command.Start() != nil {
		return
	}
	_, _ = io.WriteString(orders, folder+"\x00"+scratch)
	go func() { _ = command.Wait() }() // which also keeps the pipe open until we exit
}

// Courier is the life of a courier's process. It lasts until the keeper and its ranks have ended.
func Courier(orders io.Reader) {
	procfs.CloseInherited()
	text, _ := io.ReadAll(orders)
	folder, scratch, _ := strings.Cut(string(text), "\x00")
	waiting := native.OnScratch(folder, scratch)
	await(math.MaxInt64, func() bool {
		var ready []string
		waiting = slices.DeleteFunc(waiting, func(path string) bool {
			ended := !native.IsRunningHere(path)
			if ended {
				ready = append(ready, path)
			}
			return ended
		})
		sealAll(ready)
		return len(waiting) == 0
	})
}
