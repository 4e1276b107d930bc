package launch

import (
	"encoding/json"
	"io"
	"math"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/procfs"
)

// CourierFlag is the hidden flag that makes `rankscope run` call Courier.
const CourierFlag = "as-courier"

// A courier brings files home from this host's scratch disk when the keeper cannot. After a crash the keeper
// has to exit before the launcher will end the other ranks, or is killed along with them. So a second process waits
// outside the job's session, hears of each rank from the keeper, and acts when the keeper is gone.
type courier struct {
	orders io.Writer
}

type parcel struct {
	Path    []byte // JSON would alter a string that is not UTF-8
	PID     int
	Started string
}

func startCourier() courier {
	self, _ := os.Executable()
	command := exec.Command(self, "run", "--"+CourierFlag)
	command.Dir, command.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	orders, err := command.StdinPipe()
	if err != nil || command.Start() != nil {
		return courier{}
	}
	go func() { _ = command.Wait() }() // which also keeps the pipe open until we exit
	return courier{orders}
}

func (c courier) entrust(rank watchedRank) {
	if c.orders != nil {
		p, _ := findProcess(rank.pid)
		_ = json.NewEncoder(c.orders).Encode(parcel{[]byte(rank.path), rank.pid, p.Started})
	}
}

// Courier is the life of a courier's process. It lasts until the keeper and its ranks have ended.
func Courier(orders io.Reader) {
	closeInherited()
	var parcels []parcel
	for decoder := json.NewDecoder(orders); ; {
		var p parcel
		if decoder.Decode(&p) != nil {
			break
		}
		parcels = append(parcels, p)
	}
	await(math.MaxInt64, func() bool {
		var waiting []parcel
		var ready []string
		for _, p := range parcels {
			if (process{p.PID, procfs.Stat{Started: p.Started}}).lives() {
				waiting = append(waiting, p)
			} else if _, err := os.Readlink(string(p.Path)); err == nil {
				ready = append(ready, string(p.Path))
			}
		}
		sealAll(ready)
		parcels = waiting
		return len(parcels) == 0
	})
}

// closeInherited lets go of the launcher's pipes and sockets, by whose closing it learns that a rank has ended.
func closeInherited() {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.Close(fd)
		}
	}
}
