package launch

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
)

// CheckClock says if the probe will have to use a slower clock than the processor's counter.
func CheckClock() error {
	source, _ := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
	if runtime.GOARCH != "amd64" || string(source) != "tsc\n" {
		return errors.New("the kernel does not keep time by the TSC, so each MPI call costs two calls of clock_gettime")
	}
	return nil
}

// CheckFolder says if a run folder could not be made in dir, or would not survive a crash whole.
func CheckFolder(dir string) error {
	file, err := os.CreateTemp(dir, ".rankscope-check-")
	if err != nil {
		return unwritable("the working directory", err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if _, err := file.Write(make([]byte, 4096)); err != nil {
		return unwritable("the working directory", err)
	}
	link := file.Name() + ".link"
	if err := os.Symlink("check", link); err != nil {
		return fmt.Errorf("this file system has no symbolic links (%w). Give -o a folder on another", errors.Unwrap(err))
	}
	os.Remove(link)
	mapping, err := syscall.Mmap(int(file.Fd()), 0, 4096, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return fmt.Errorf("this file system cannot map files (%w), so a killed rank would lose its latest calls", err)
	}
	return syscall.Munmap(mapping)
}
