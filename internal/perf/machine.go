package perf

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/trace"
)

const (
	cpuFolder = "sys/devices/system/cpu"
	// mostCPUs is well above what Linux can be built for.
	mostCPUs = 1 << 16
)

// ReadMachine reads a host's layout from its root folder. It gives nil if that does not even list the CPUs.
func ReadMachine(root fs.FS) *trace.Machine {
	online := ParseCPUs(readText(root, cpuFolder, "online"))
	if len(online) == 0 {
		return nil
	}
	machine := &trace.Machine{Model: valueOf(readText(root, "proc/cpuinfo"), "model name")}
	type cacheKey struct{ index, cpu int }
	known := map[cacheKey]bool{}
	for _, cpu := range online {
		folder := fmt.Sprintf("%s/cpu%d", cpuFolder, cpu)
		machine.CPUs = append(machine.CPUs, trace.CPU{
			Number:  cpu,
			Core:    readNumber(root, cpu, folder, "topology/core_id"),
			Package: max(0, readNumber(root, 0, folder, "topology/physical_package_id")),
		})
		for index := 0; ; index++ {
			if known[cacheKey{index, cpu}] {
				continue
			}
			folder := fmt.Sprintf("%s/cache/index%d", folder, index)
			kind := readText(root, folder, "type")
			if kind == "" {
				break
			} else if kind == "Instruction" {
				continue
			}
			cache := trace.Cache{
				Level: readNumber(root, 0, folder, "level"), Bytes: parseSize(readText(root, folder, "size")),
				LineSize: readNumber(root, 0, folder, "coherency_line_size"), CPUs: ParseCPUs(readText(root, folder, "shared_cpu_list")),
			}
			if len(cache.CPUs) == 0 {
				cache.CPUs = []int{cpu}
			}
			for _, sharer := range cache.CPUs {
				known[cacheKey{index, sharer}] = true
			}
			machine.Caches = append(machine.Caches, cache)
		}
	}
	slices.SortStableFunc(machine.Caches, func(a, b trace.Cache) int { return cmp.Compare(a.Level, b.Level) })
	if machine.Nodes = readNodes(root); len(machine.Nodes) == 0 { // a kernel without NUMA
		machine.Nodes = []trace.Node{{Bytes: parseSize(valueOf(readText(root, "proc/meminfo"), "MemTotal")), CPUs: online}}
	}
	return machine
}

func readNodes(root fs.FS) []trace.Node {
	const top = "sys/devices/system/node"
	var nodes []trace.Node
	for _, number := range ParseCPUs(readText(root, top, "online")) {
		folder := fmt.Sprintf("%s/node%d", top, number)
		nodes = append(nodes, trace.Node{
			Number: number,
			Bytes:  parseSize(valueOf(readText(root, folder, "meminfo"), fmt.Sprintf("Node %d MemTotal", number))),
			CPUs:   ParseCPUs(readText(root, folder, "cpulist")),
		})
	}
	return nodes
}

// ParseCPUs reads a list such as "0-3,8". It gives nil for anything else.
func ParseCPUs(list string) []int {
	var cpus []int
	for part := range strings.SplitSeq(list, ",") {
		first, last, ok := parseRange(part)
		if !ok || last >= mostCPUs || len(cpus) > mostCPUs {
			return nil
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// parseRange reads "3" or "3-7".
func parseRange(text string) (first, last int, ok bool) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.Atoi(from)
	last, lastErr := strconv.Atoi(to)
	return first, last, firstErr == nil && lastErr == nil && first <= last
}

// parseSize reads "32K" or "1024 kB", and gives 0 for what it cannot.
func parseSize(text string) int64 {
	digits := strings.TrimRight(text, " kKMGB")
	size, _ := strconv.ParseInt(digits, 10, 64)
	if unit := strings.ToUpper(strings.TrimSpace(text[len(digits):])); unit != "" {
		size <<= 10 * (1 + strings.IndexByte("KMG", unit[0]))
	}
	return size
}

// readText gives "" for a file that cannot be read.
func readText(root fs.FS, parts ...string) string {
	file, err := root.Open(path.Join(parts...))
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(file) // fs.ReadFile may begin with one byte, and then /proc/sys gives no more
	return strings.TrimSpace(string(data))
}

func readNumber(root fs.FS, otherwise int, parts ...string) int {
	number, err := strconv.Atoi(readText(root, parts...))
	if err != nil {
		return otherwise
	}
	return number
}

// valueOf finds the first of the lines "key: value" that has a key.
func valueOf(lines, key string) string {
	for line := range strings.Lines(lines) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
