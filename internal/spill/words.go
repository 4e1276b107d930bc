package spill

import (
	"encoding/binary"
	"math/bits"
)

// A record is up to 24 words. It is stored as a mask of the words that differ from those of the record before, and then
// the differences. A difference has its length in its low three bits, so that it moves with one load or store. A varint's
// loop is slower, as the lengths of durations cannot be predicted.

const (
	wide = 7 // in place of a length: all eight bytes follow

	// Slack is how far loads and stores may reach past a record.
	Slack = 8
	// MaxEncoded is the room that Encode needs.
	MaxEncoded = 3 + 9*24 + Slack
)

// Encode writes a record, makes it the last, and returns its length.
func Encode(data *[MaxEncoded]byte, last, next []int64) int {
	maskSize := (len(next) + 7) / 8
	mask, n := uint32(0), maskSize
	last = last[:len(next)]
	for i, word := range next {
		difference := word - last[i]
		if difference == 0 {
			continue
		}
		mask, last[i] = mask|1<<(i%32), word
		folded := uint64(difference<<1 ^ difference>>63) // small if the difference is, of either sign
		if more := (bits.Len64(folded) + 2) >> 3; more < wide {
			binary.LittleEndian.PutUint64(data[n:], folded<<3|uint64(more))
			n += 1 + more
		} else {
			data[n] = wide
			binary.LittleEndian.PutUint64(data[n+1:], folded)
			n += 9
		}
	}
	for i := range maskSize {
		data[i], mask = byte(mask), mask>>8
	}
	return n
}

// Decode turns the last record into the next, and returns the rest of the data.
func Decode(data []byte, last []int64) []byte {
	n := (len(last) + 7) / 8
	for mask := binary.LittleEndian.Uint32(data) & (1<<(8*n%32) - 1); mask != 0; mask &= mask - 1 {
		folded := binary.LittleEndian.Uint64(data[n:])
		if more := folded & 7; more < wide {
			folded = folded & (256<<(8*more) - 1) >> 3
			n += 1 + int(more)
		} else {
			folded = binary.LittleEndian.Uint64(data[n+1:])
			n += 9
		}
		last[bits.TrailingZeros32(mask)] += int64(folded>>1) ^ -int64(folded&1)
	}
	return data[n:]
}
