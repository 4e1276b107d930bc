package native

import (
	"bytes"
	"hash/crc32"
	"slices"
	"testing"
)

// changingFile has one content for so many reads, and then another.
type changingFile struct {
	before, after []byte
	reads         int
}

func (c *changingFile) ReadAt(data []byte, offset int64) (int, error) {
	if c.reads--; c.reads >= 0 {
		return bytes.NewReader(c.before).ReadAt(data, offset)
	}
	return bytes.NewReader(c.after).ReadAt(data, offset)
}

// tailBlock takes parts of any length.
func tailBlock(head, folds, codes, times []byte) []byte {
	tail := make([]byte, tailSize)
	copy(tail, head)
	copy(tail[stretchHeadSize:], folds)
	copy(tail[tailSize-tailBytes:], codes)
	copy(tail[tailSize-min(tailSize, len(times)):], times)
	start := encode([]uint32{blockTail, tailSize})
	return slices.Concat(encode(crc32.Checksum(start, castagnoli)), start, tail)
}

// pollingFile has made so many calls of MPI_Test, which is its record 1.
func pollingFile(polls int64, folds []fold, codes, times []byte) []byte {
	head := stretchHead{First: 1200, Fill: uint64(len(codes) | len(times)<<24 | len(folds)<<48)}
	f := builtFile(0, flagTraced, counter(kindThread, idTest, 0, 1290, 1300), counter(kindCall, idTest, 0, polls, polls))
	return withBlocks(f.live(), tailBlock(encode(head), encode(folds), codes, times))
}

func TestARunOfPollsThatEndsDuringAReadingIsNotLost(t *testing.T) {
	open, closed := []byte{codeLastPolls, 1, 10}, []byte{codePolls, 1, 15}
	before, after := pollingFile(10, []fold{{Record: 1, First: 1210}}, nil, nil), pollingFile(15, nil, closed, []byte{15, 90, 10})
	for reads, unchanged := 0, false; !unchanged; reads++ {
		source := &changingFile{before, after, reads}
		f, err := parseRankFile(source, int64(len(before)), withTails)
		if err != nil || len(f.stretches) != 1 || len(f.records) != 2 {
			t.Fatalf("with a change after %d reads: %+v, %v", reads, f, err)
		}
		unchanged = source.reads >= 0
		if codes := f.stretches[0].tail.codes; !slices.Equal(codes, open) && (unchanged || !slices.Equal(codes, closed)) {
			t.Errorf("with a change after %d reads, the codes are %v", reads, codes)
		}
	}
}
