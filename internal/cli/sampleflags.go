//go:build linux && !analysisonly

package cli

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/sampler"
)

// sampleFlags are those of `run` that ask for samples.
type sampleFlags struct {
	memory, sample bool
}

// A sampleSetting is a number that a flag gives, or else with --memory one of Mitos's variables.
type sampleSetting struct {
	flag, variable, usage string
	most                  uint64
}

var (
	periodSetting    = sampleSetting{"period", "MITOS_SAMPLING_PERIOD", "with --memory and sampling hardware, sample one access in `N`", 1 << 40}
	frequencySetting = sampleSetting{"frequency", "MITOS_SAMPLING_FREQUENCY",
		fmt.Sprintf("take `N` samples a second in each thread (default %d)", sampler.DefaultFrequency), sampler.MaxFrequency}
	latencySetting = sampleSetting{"min-latency", "MITOS_LATENCY_THRESHOLD", "with --memory and sampling hardware, leave out loads faster than `CYCLES`", 65535}
)

func (f *sampleFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.memory, "memory", false, "sample which variables and lines the time goes to; includes --sample")
	flags.BoolVar(&f.sample, "sample", false, "sample which functions the time between MPI calls goes to")
	for _, s := range []sampleSetting{periodSetting, frequencySetting, latencySetting} {
		flags.String(s.flag, "", s.usage)
	}
}

// read gives 0 if the setting is not given.
func (s sampleSetting) read(command *cobra.Command, useVariable bool) (uint64, error) {
	name, text := "--"+s.flag, command.Flag(s.flag).Value.String()
	if !command.Flags().Changed(s.flag) {
		if name, text = s.variable, strings.TrimSpace(os.Getenv(s.variable)); text == "" || !useVariable {
			return 0, nil
		}
	}
	value, err := strconv.ParseUint(text, 10, 64)
	if err != nil || value < 1 || value > s.most {
		return 0, fmt.Errorf("%s takes a whole number from 1 to %d, not %q", name, s.most, text)
	}
	return value, nil
}

// request gives nil if nothing is to be sampled.
func (f *sampleFlags) request(command *cobra.Command) (*sampler.Request, error) {
	given := command.Flags().Changed
	switch {
	case !f.memory && (given("period") || given("min-latency")):
		return nil, errors.New("--period and --min-latency are for samples of memory, so they need --memory")
	case !f.memory && !f.sample && given("frequency"):
		return nil, errors.New("--frequency is that of samples, so it needs --memory or --sample")
	case !f.memory && !f.sample:
		return nil, nil
	}
	period, periodErr := periodSetting.read(command, f.memory && !given("frequency"))
	frequency, frequencyErr := frequencySetting.read(command, f.memory)
	latency, latencyErr := latencySetting.read(command, f.memory)
	return &sampler.Request{Memory: f.memory, Period: period, Frequency: frequency, MinLatency: uint32(latency)}, errors.Join(periodErr, frequencyErr, latencyErr)
}
