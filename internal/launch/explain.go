package launch

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// explainNoRecording gives the likeliest reason why a job left no rank's file, and the cure.
func explainNoRecording(program string, command []string, status Status) string {
	candidates := []string{program}
	if isLauncher(program) {
		candidates = nil
	}
	for _, arg := range command[1:] {
		if arg == "-genvnone" || arg == "-envnone" || strings.EqualFold(arg, "--export=none") {
			return fmt.Sprintf("%s keeps the probe from the ranks. Leave it out, or put `rankscope run` after the launcher, "+
				"just before the program.", arg)
		}
		if path, err := exec.LookPath(arg); err == nil {
			arg = path
		}
		candidates = append(candidates, arg)
	}
	for _, path := range candidates {
		if reason := whyUnprobeable(path); reason != "" {
			return path + " " + reason
		}
	}
	if status.Code != 0 {
		return fmt.Sprintf("the job ended with status %d before any rank got through MPI_Init. Check that it runs without rankscope.",
			status.Code)
	}
	return "no process called MPI_Init. If this is an MPI program, check that it is linked to a shared MPI library, " +
		"that nothing on the way clears LD_PRELOAD, and that the command waits for its job."
}

func whyUnprobeable(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return ""
	}
	file, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	if !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return "is statically linked, so the probe cannot be loaded into it. Link it without -static."
	}
	symbols, _ := file.Symbols()
	if slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "PMPI_Init" && s.Section != elf.SHN_UNDEF }) {
		return "has MPI linked in statically, so its calls never pass the probe. Link it to the shared MPI library."
	}
	return ""
}
