package perf

import (
	"encoding/binary"
	"math"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// kernel is the system calls that sampling needs. Tests put in their place hardware that they do not have.
type kernel interface {
	open(a *Attribute, tid, cpu, group int) (fd int, err error)
	// identify gives the id that an event's records carry.
	identify(fd int) (uint64, error)
	redirect(fd, owner int) error
	// lost gives how many of an event's records found no room.
	lost(fd int) (uint64, error)
	close(fd int)
	mapRing(fd, dataBytes int) (r *ring, unmap func(), err error)
	affinity(tid int) []int
	mostDescriptors() int
}

type linux struct{}

func (linux) open(a *Attribute, tid, cpu, group int) (int, error) {
	attribute := unix.PerfEventAttr{
		Type: a.Type, Config: a.Config[0], Ext1: a.Config[1], Ext2: a.Config[2], Sample: a.Rate, Sample_type: a.SampleType,
		Read_format: a.ReadFormat, Bits: a.Flags, Sample_regs_user: a.UserRegisters, Clockid: unix.CLOCK_MONOTONIC,
	}
	attribute.Size = uint32(unsafe.Sizeof(attribute))
	for {
		fd, err := unix.PerfEventOpen(&attribute, tid, cpu, group, unix.PERF_FLAG_FD_CLOEXEC)
		if err != unix.EINTR {
			return fd, err
		}
	}
}

func (linux) identify(fd int) (id uint64, err error) {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.PERF_EVENT_IOC_ID, uintptr(unsafe.Pointer(&id))); errno != 0 {
		return 0, errno
	}
	return id, nil
}

func (linux) redirect(fd, owner int) error {
	return unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, owner)
}

func (linux) lost(fd int) (uint64, error) {
	var values [16]byte // the count, and then the loss
	if n, err := unix.Read(fd, values[:]); err != nil {
		return 0, err
	} else if n < len(values) {
		return 0, unix.ENODATA
	}
	return binary.NativeEndian.Uint64(values[8:]), nil
}

func (linux) close(fd int) { _ = unix.Close(fd) }

func (linux) mapRing(fd, dataBytes int) (*ring, func(), error) {
	memory, err := unix.Mmap(fd, 0, os.Getpagesize()+dataBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, nil, err
	}
	control := (*unix.PerfEventMmapPage)(unsafe.Pointer(&memory[0]))
	return &ring{head: &control.Data_head, tail: &control.Data_tail, data: memory[os.Getpagesize():]}, func() { _ = unix.Munmap(memory) }, nil
}

// affinity gives nil if it cannot tell.
func (linux) affinity(tid int) []int {
	var set unix.CPUSet
	if unix.SchedGetaffinity(tid, &set) != nil {
		return nil
	}
	var cpus []int
	for cpu, count := 0, set.Count(); len(cpus) < count; cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// mostDescriptors need not raise the limit. Go's runtime has raised it to the hard one, and gives the old one back to
// the programs that we start, which it would no longer do if we set it.
func (linux) mostDescriptors() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}
