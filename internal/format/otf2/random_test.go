package otf2_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/trace"
)

// everything defines a few of all that events refer to. Rank 0 has the locations 3, 6 and 9.
const everything = `
a, b = job(2)
for t in a, b, Thread(a.process), Thread(a.process): t.enter("main")
a.map(3, {1: 3, 3: 1}); a.map(6, {2: 0})
a.offset(0, 5); a.offset(300, -20); a.offset(500, 40)
for name in "MPI_Ssend", "MPI_Rput", "MPI_Win_post", "work": region(name)
define("InterComm", "", group(0), group(1), 0, 0)
comm("", 1, 0)
for i in range(3):
    define("RmaWin", "", i, 0)
    define("IoHandle", "", NONE, 0, 0, i, NONE)
    define("CallingContext", i, NONE, i - 1 if i else NONE)
    define("MetricClass", [define("MetricMember", "m", "", 0, 0, 4, 1, i, "")], 2, 1)
`

// layouts has the fields of records: b is a byte, and c a compressed number. Those of one c have no length.
var layouts = map[byte]string{
	11: "b", 12: "c", 13: "c", 14: "cccc", 15: "ccccc", 16: "c", 17: "c", 18: "cccc", 19: "ccccc", 20: "c", 21: "c", 22: "",
	23: "bcccc", 31: "cbbcbcbc", 38: "bccccc", 39: "ccc", 40: "cccb", 41: "cccb", 43: "ccc", 46: "cccc", 48: "ccbccc", 50: "cc",
	66: "cc", 67: "cc", 68: "ccc", 75: "cbccc", 78: "ccc", 79: "cc", 85: "cc", 86: "bccccc", 87: "cc", 200: "cbc",
}

// randomEvents writes records that are well formed and make little sense. A seed gives the same ones in either byte order.
func randomEvents(seed, stream uint64, order binary.AppendByteOrder, mark byte) []byte {
	random := rand.New(rand.NewPCG(seed, stream))
	data := slices.Concat([]byte{3, mark}, order.AppendUint64(nil, 1), make([]byte, 8))
	now := uint64(1e12)
	for i := range 300 {
		if i == 0 || random.IntN(4) > 0 {
			now += random.Uint64N(5)
			data = order.AppendUint64(append(data, 5), now)
		}
		id := []byte{12, 12, 13, 13, 14, 18, 0, 0, 0, 0}[random.IntN(10)]
		if stream == 9 && seed%2 == 0 {
			id = byte(66 + random.IntN(3))
		}
		for _, known := layouts[id]; !known; _, known = layouts[id] {
			id = byte(random.IntN(256))
		}
		var body []byte
		for _, field := range layouts[id] {
			switch value := random.Uint32N(4); {
			case field == 'b':
				body = append(body, byte(value))
			case random.IntN(40) == 0:
				body = append(body, 0xff)
			case random.IntN(4) == 0:
				body = order.AppendUint32(append(body, 4), value)
			case value == 0:
				body = append(body, 0)
			default:
				body = append(body, 1, byte(value))
			}
		}
		if data = append(data, id); layouts[id] != "c" {
			data = append(data, byte(len(body)))
		}
		data = append(data, body...)
	}
	return append(data, 2, 1)
}

// Only little-endian files take the decoder's short cuts, so this also compares those with the long way.
func TestRandomRecordsGiveTheSameInBothByteOrders(t *testing.T) {
	folder := written(t, everything)
	for seed := range uint64(24) {
		var both [2][]trace.Event
		for i, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
			for _, location := range []uint64{0, 3, 6, 9} {
				write(t, filepath.Join(folder, fmt.Sprintf("traces/%d.evt", location)), randomEvents(seed, location, order, []byte{0x42, 0x23}[i]))
			}
			both[i], _ = readAll(t, opened(t, folder), 0)
		}
		if len(both[0]) < 500 || !slices.Equal(both[0], both[1]) {
			t.Fatalf("seed %d: the %d events differ from the %d big-endian ones", seed, len(both[0]), len(both[1]))
		}
		checkLedger(t, seed, both[0])
		showAll(t, filepath.Join(folder, "traces.otf2"))
	}
}

// checkLedger wants no request begun or ended twice, and each object's collectives numbered 0, 1, 2...
func checkLedger(t *testing.T, seed uint64, events []trace.Event) {
	type part struct {
		request trace.RequestID
		ends    bool
	}
	seen, numbers := map[part]bool{}, map[trace.ObjectID][]int64{}
	for i, e := range events {
		if e.Kind == trace.Lost {
			t.Fatalf("seed %d: events are lost", seed)
		}
		if e.Kind == trace.Collective {
			numbers[e.Object] = append(numbers[e.Object], e.Number)
		}
		p := part{e.Request, e.Kind == trace.Receive || e.Kind == trace.Complete || e.Kind == trace.Cancel}
		if collectiveIO := e.Kind == trace.IO && i > 0 && events[i-1].Request == e.Request; e.Request != 0 && seen[p] && !collectiveIO {
			t.Fatalf("seed %d: a second %+v", seed, e)
		}
		seen[p] = true
	}
	for object, all := range numbers {
		slices.Sort(all)
		for i, number := range all {
			if number != int64(i) {
				t.Fatalf("seed %d: the collectives on %#x have the numbers %v", seed, object, all)
			}
		}
	}
}
