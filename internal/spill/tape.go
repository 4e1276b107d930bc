package spill

import (
	"encoding/binary"
	"math/bits"
)

// A tape is words of up to 61 bits, each in as few bytes as it needs. It suits records whose layouts differ, where a Log
// suits those that change little from one to the next.

const (
	WordBits = 61
	MaxWord  = 1<<WordBits - 1
)

// AppendWord needs room for Slack more bytes in the capacity of data. It drops a word's top bits.
func AppendWord(data []byte, word uint64) []byte {
	more := (bits.Len64(word&MaxWord) + 2) >> 3
	binary.LittleEndian.PutUint64(data[len(data):len(data)+8], word<<3|uint64(more))
	return data[:len(data)+1+more]
}

// AppendWide takes all eight bytes, so that the word can be overwritten by any other.
func AppendWide(data []byte, word uint64) []byte {
	return binary.LittleEndian.AppendUint64(data, word<<3|7)
}

// Word reads the word at an offset, which Slack bytes have to follow, and gives the offset of the next.
func Word(data []byte, at int) (word uint64, next int) {
	word = binary.LittleEndian.Uint64(data[at:])
	more := word & 7
	return word << ((56 - 8*more) & 63) >> ((59 - 8*more) & 63), at + 1 + int(more)
}
