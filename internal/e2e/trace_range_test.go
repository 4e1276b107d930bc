package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/mpitest"
)

func rangeFlags(from, until time.Duration) []string {
	return []string{"--from", from.String(), "--until", until.String()}
}

// timesOf lists when a rank entered or left a function.
func timesOf(lines []dumpLine, rank, kind, function string) (times []time.Duration) {
	for _, line := range lines {
		if line.rank == rank && line.kind == kind && line.fields["region"] == function {
			times = append(times, line.time)
		}
	}
	return times
}

// checkDumpOfRange demands that seeking give the same lines as reading everything.
func checkDumpOfRange(t *testing.T, dir string, whole []dumpLine, from, until time.Duration) {
	t.Helper()
	want := slices.DeleteFunc(slices.Clone(whole), func(line dumpLine) bool { return line.time < from || line.time >= until })
	got := dumpLines(t, dir, rangeFlags(from, until)...)
	if len(want) == 0 || !slices.EqualFunc(got, want, func(a, b dumpLine) bool { return a.text == b.text }) {
		t.Errorf("from %v until %v, dump has %d lines that differ from the %d of the whole", from, until, len(got), len(want))
	}
}

func functionIn(r report, name string) functionRow {
	for _, f := range r.Functions {
		if f.Name == name {
			return f
		}
	}
	return functionRow{}
}

func TestEventsInRangesBetweenSleeps(t *testing.T) {
	const sleep = 100 * time.Millisecond
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dir, lines := tracedJob{source: "sleeps.c", ranks: 2}.check(t, m)
		asleep, awake := timesOf(lines, "0", "leave", "MPI_Barrier"), timesOf(lines, "0", "enter", "MPI_Send")
		// A burst is over on both ranks when rank 0 leaves the next barrier.
		bounds := append(asleep, lines[len(lines)-1].time+1)
		for k := int64(1); k <= 3; k++ {
			from, until := bounds[k-1]+sleep/2, bounds[k]
			if i, _ := slices.BinarySearch(awake, bounds[k-1]); awake[i]-bounds[k-1] < sleep {
				t.Errorf("sleep %d lasts %v", k, awake[i]-bounds[k-1])
			}
			r := readReport(t, dir, rangeFlags(from, until)...)
			bytes := 10 * k * k
			if !slices.Equal(r.Messages, []messageRow{{0, 1, 10 * k, bytes}}) || functionIn(r, "MPI_Send").Calls != 10*k ||
				functionIn(r, "MPI_Recv").BytesReceived != bytes {
				t.Errorf("burst %d has %+v and %+v", k, r.Messages, r.Functions)
			}
		}
		checkDumpOfRange(t, dir, lines, bounds[1]+sleep/2, bounds[2])

		// Inside a receive there is its time, but no call and no bytes. The 11th waits for the second sleep.
		from, until := timesOf(lines, "1", "enter", "MPI_Recv")[10]+1, timesOf(lines, "1", "leave", "MPI_Recv")[10]
		r := readReport(t, dir, append(rangeFlags(from, until), "--ranks", "1")...)
		if want := []functionRow{{Name: "MPI_Recv", TimeNs: int64(until - from)}}; !slices.Equal(r.Functions, want) {
			t.Errorf("inside a receive: got %+v, want %+v", r.Functions, want)
		}
	})
}

func TestEventsOfOneCallSpanBlocks(t *testing.T) {
	const messages = 36000
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dir, lines := tracedJob{source: "long_calls.c", ranks: 1}.check(t, m)
		if matched := len(matchedSizes(t, dir)); matched != messages {
			t.Errorf("%d messages match, want %d", matched, messages)
		}
		started, ended := timesOf(lines, "0", "enter", "MPI_Startall")[0], timesOf(lines, "0", "leave", "MPI_Waitall")[0]
		checkDumpOfRange(t, dir, lines, started, started+1)
		checkDumpOfRange(t, dir, lines, ended, ended+1)
		r := readReport(t, dir, rangeFlags(ended-1, ended+1)...)
		all := functionIn(readReport(t, dir), "MPI_Send").BytesSent
		if functionIn(r, "MPI_Startall").BytesReceived != all || functionIn(r, "MPI_Waitall").TimeNs != 1 {
			t.Errorf("the wait's last nanosecond has %+v, want %d bytes received", r.Functions, all)
		}
	})
}
