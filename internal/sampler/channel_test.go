package sampler

import (
	"encoding/binary"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/rankscope/rankscope/internal/format/native"
)

func TestChannelIsLaidOutAsInC(t *testing.T) {
	var c *channel
	var s native.FetchedSample
	source := "#include <stddef.h>\n#include \"channel.h\"\n"
	for expression, want := range map[string]uintptr{
		"offsetof(struct channel, is_crowded)":                 unsafe.Offsetof(c.isCrowded),
		"offsetof(struct channel, skipped)":                    unsafe.Offsetof(c.skipped),
		"offsetof(struct channel, abandoned)":                  unsafe.Offsetof(c.abandoned),
		"offsetof(struct channel, log)":                        unsafe.Offsetof(c.log),
		"offsetof(struct channel, lanes)":                      unsafe.Offsetof(c.lanes),
		"offsetof(struct lane, entries)":                       unsafe.Offsetof(c.lanes[0].entries),
		"sizeof(struct channel) + LANES * sizeof(struct lane)": unsafe.Sizeof(*c),
		"offsetof(struct rankscope_probe_sample, by_hardware)": unsafe.Offsetof(s.Measured),
		"NOTE_EXIT":       noteExit,
		"ACTIVITY_IN_MPI": inMPIBit,
	} {
		source += fmt.Sprintf("_Static_assert(%s == %d, %[1]q);\n", expression, want)
	}
	compile := exec.Command("gcc", "-fsyntax-only", "-D_GNU_SOURCE", "-I../probe/c", "-xc", "-")
	compile.Stdin = strings.NewReader(source)
	if output, err := compile.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func sharedChannel(t testing.TB) *channel {
	c, _, err := share[channel]()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.close)
	return c
}

func (c *channel) append(words ...uint64) {
	for _, word := range words {
		c.log[(c.written.Add(1)-1)%logWords] = word
	}
}

func TestNotesAreReadUpToATimeAndAcrossTheLogsEnd(t *testing.T) {
	c := sharedChannel(t)
	c.read.Store(logWords - 4)
	c.written.Store(logWords - 4)
	c.append(3<<8|noteFreed, 10, 0x100, 4<<8|noteUnmapped, 20, 0x200, 8, 2<<8|noteExit, 30)
	var got []string
	whole := c.readNotes(20, make([]uint64, 16), func(n note) { got = append(got, fmt.Sprint(n.kind, n.words)) })
	if want := []string{"2 [256]", "4 [512 8]"}; !whole || !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLaneKnowsOnlyWhatItStillHolds(t *testing.T) {
	l := &sharedChannel(t).lanes[0]
	if doing, known := l.at(5); !known || doing != (activity{}) {
		t.Errorf("an empty lane gives %+v, %t", doing, known)
	}
	const count = laneEntries + 5000
	for i := range uint64(count) {
		l.entries[i%laneEntries] = activity{since: int64(10 * i), path: uint16(i)}
	}
	l.written.Store(count)
	for _, i := range []uint64{7000, laneEntries - 1, laneEntries, count - 1} {
		for _, time := range []uint64{10 * i, 10*i + 9} {
			if doing, known := l.at(int64(time)); !known || doing.path != uint16(i) {
				t.Errorf("at %d: %+v, %t; want entry %d", time, doing, known, i)
			}
		}
	}
	if doing, known := l.at(10 * 4000); known {
		t.Errorf("an overwritten entry gives %+v", doing)
	}
}

// A program with a stray pointer may write anything into the log.
func FuzzNotes(f *testing.F) {
	for _, words := range [][]uint64{
		{6<<8 | noteAllocated, 0, 0x1000, 64, 7, 0x400000, 3<<8 | noteFreed, 0, 0x1000},
		{6<<8 | noteMapped, 0, 0x1000, 8192, 7, 0x400000, 4<<8 | noteUnmapped, 0, 0x2000, 4096},
		{8<<8 | noteRegister, 0, 0x1000, 8, 1, 1, 100, 'u', 3<<8 | noteUnregister, 0, 'u'},
		{3<<8 | noteBegin, 0, 9, 3<<8 | noteEnd, 0, 9, 4<<8 | noteFetch, 0, 9, 1 << 40},
		{1<<8 | noteExit, 0},
	} {
		data, _ := binary.Append(nil, binary.LittleEndian, words)
		f.Add(data)
	}
	c := sharedChannel(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		r := quietRank(c)
		c.read.Store(c.written.Load())
		for ; len(data) >= 8; data = data[8:] {
			c.append(binary.LittleEndian.Uint64(data))
		}
		c.readNotes(1<<62, r.noteBuffer, func(n note) {
			if n.kind != noteFile && n.kind != noteDescribe && n.kind != noteConfigure { // which reach outside
				r.obey(n)
			}
		})
		if c.read.Load() > c.written.Load() {
			t.Error("more was read than written")
		}
		r.variableAt(0x1010)
	})
}
