// Package memaxes exports the samples of memory accesses as the folder that Mitos writes and MemAxes opens. docs/export.md
// describes it.
package memaxes

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/memory"
	"github.com/rankscope/rankscope/internal/export"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// SamplesFile is the table, within the folder.
const SamplesFile = "data/samples.csv"

const hardwareFile = "hardware.xml"

// Target is this kind of export.
var Target = export.Target{Name: "memaxes", Write: Write, Folder: []string{SamplesFile, hardwareFile, "src/*"}, Made: made, FromSamples: true}

// made tells an export from Mitos's own folder, whose header is shorter.
func made(folder string) bool {
	name := filepath.Join(folder, SamplesFile)
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	first := make([]byte, len(header))
	_, err = io.ReadFull(file, first)
	return err == nil && string(first) == header
}

// Write fills a folder, which need not exist, with a row for each sample that `rankscope memory` counts.
func Write(ctx context.Context, folder string, source export.Source) (warnings []string, err error) {
	if d := source.Run.Definitions(); !memory.Sampled(d) {
		return nil, fmt.Errorf("%s has no samples of memory accesses", d.Path)
	}
	r, err := memory.Choice{Ranks: source.Ranks, Range: &source.Within}.Compute(ctx, source.Run)
	if err != nil {
		return nil, err
	} else if r.Total.Samples == 0 {
		return nil, errors.New("no sample of this choice has an address, and MemAxes cannot open a folder with none")
	}
	for _, name := range []string{"data", "src", "hwdata"} {
		if err := os.MkdirAll(filepath.Join(folder, name), 0o777); err != nil {
			return nil, err
		}
	}
	names, aboutSources, err := copySources(filepath.Join(folder, "src"), r)
	if err != nil {
		return nil, err
	}
	rows := newRows(r, names)
	if err := writeFile(filepath.Join(folder, SamplesFile), func(w *bufio.Writer) error { return rows.write(ctx, w) }); err != nil {
		return nil, err
	}
	machine, aboutMachine := machineOf(r, rows.cpus)
	if err := writeFile(filepath.Join(folder, hardwareFile), func(w *bufio.Writer) error { writeHardware(w, machine); return nil }); err != nil {
		return nil, err
	}
	warnings = slices.Concat(r.Warnings, aboutSources, aboutMachine)
	for _, doubt := range findings.MemoryDoubts(r) {
		warnings = append(warnings, doubt.Text)
	}
	if !r.Measured() {
		warnings = append(warnings, "the timer measures no latency or cache level, so those are 0 and \"Not Available\". "+
			"MemAxes sizes the bars of variables and lines by latency, and so leaves them empty")
	}
	return warnings, nil
}

// WriteNone gives a folder that has data/ a table with no rows.
func WriteNone(folder string) error {
	return os.WriteFile(filepath.Join(folder, SamplesFile), []byte(header), 0o666)
}

func writeFile(name string, fill func(*bufio.Writer) error) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	defer file.Close()
	w := bufio.NewWriterSize(file, 256<<10)
	if err := fill(w); err != nil {
		return err
	} else if err := w.Flush(); err != nil {
		return err
	}
	return file.Close()
}

// machineOf takes the first that is known, as MemAxes has room for one.
func machineOf(r *memory.Result, sampledCPUs map[int32]bool) (machine *trace.Machine, warnings []string) {
	var first trace.Rank
	var others []trace.Rank
	for _, rank := range r.Tables.Ranks {
		switch m := rank.Machine; {
		case m == nil || len(m.CPUs) == 0:
		case machine == nil:
			machine, first = m, rank.Rank
		case !slices.Equal(m.CPUs, machine.CPUs) || !reflect.DeepEqual(m.Caches, machine.Caches):
			others = append(others, rank.Rank)
		}
	}
	if len(others) > 0 {
		warnings = []string{fmt.Sprintf("%s shows the host of rank %d, and %s ran on another kind; --ranks exports them apart", hardwareFile, first, units.Numbered("rank", others))}
	}
	if machine != nil {
		return machine, warnings
	}
	machine = &trace.Machine{}
	for cpu := range sampledCPUs {
		machine.CPUs = append(machine.CPUs, trace.CPU{Number: int(cpu), Core: int(cpu)})
	}
	return machine, []string{"the layout of the processors was not recorded, so " + hardwareFile + " has only a stand-in: a core for each sampled CPU, and caches of no size"}
}
