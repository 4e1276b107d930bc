package native

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type block struct {
	kind    uint32
	payload []byte
}

func (b block) size() int64 { return blockHeaderSize + int64(len(b.payload)) }

// readInto fills a buffer, or says where the file ends.
func readInto(data []byte, source io.ReaderAt, offset int64, what string) error {
	n, err := source.ReadAt(data, offset)
	switch {
	case n == len(data):
		return nil
	case errors.Is(err, io.EOF):
		return fmt.Errorf("the file ends short of %s, which runs from byte %d to %d", what, offset, offset+int64(len(data)))
	}
	return err
}

func readAt(source io.ReaderAt, offset int64, length int, what string) ([]byte, error) {
	data := make([]byte, length)
	return data, readInto(data, source, offset, what)
}

// readBlock reads and checks a block of at most `limit` bytes. It uses the buffer if that is large enough.
func readBlock(source io.ReaderAt, offset int64, limit int64, buffer []byte) (block, error) {
	var head [blockHeaderSize]byte
	if err := readInto(head[:], source, offset, "a block's header"); err != nil {
		return block{}, err
	}
	kind, length := order.Uint32(head[4:]), order.Uint32(head[8:])
	if limit = min(limit, blockLimit); int64(length) > limit {
		return block{}, fmt.Errorf("the block at byte %d is cut short or damaged: it claims %d bytes, and can have %d", offset, length, max(0, limit))
	}
	payload := slices.Grow(buffer[:0], int(length))[:length]
	if err := readInto(payload, source, offset+blockHeaderSize, "a block"); err != nil {
		return block{}, err
	}
	if crc32.Update(crc32.Checksum(head[4:], castagnoli), castagnoli, payload) != order.Uint32(head[:]) {
		return block{}, fmt.Errorf("the block at byte %d is damaged: its checksum is wrong", offset)
	}
	return block{kind, payload}, nil
}

func appendBlock(data []byte, kind uint32, payload []byte) []byte {
	start := len(data)
	data = append(order.AppendUint32(order.AppendUint32(order.AppendUint32(data, 0), kind), uint32(len(payload))), payload...)
	order.PutUint32(data[start:], crc32.Checksum(data[start+4:], castagnoli))
	return data
}

// The options are constant and valid, so these cannot fail. Blocks have a checksum of their own.
var (
	packer = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithWindowSize(256<<10), zstd.WithAllLitEntropyCompression(true))
		return encoder
	})
	unpacker = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(blockLimit), zstd.WithDecoderConcurrency(0))
		return decoder
	})
)
