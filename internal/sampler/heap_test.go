package sampler

import (
	"math/rand/v2"
	"testing"
)

type plainBlock struct {
	start, size uint64
	site        *site
}

func plainFind(blocks []plainBlock, address uint64) plainBlock {
	for _, b := range blocks {
		if address-b.start < b.size {
			return b
		}
	}
	return plainBlock{}
}

func isFree(blocks []plainBlock, start, size uint64) bool {
	for _, b := range blocks {
		if start < b.start+b.size && b.start < start+size {
			return false
		}
	}
	return true
}

func TestHeapAgreesWithAPlainList(t *testing.T) {
	sites := []*site{{}, {}}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		span := uint64(1) << (12 + seed%5*4)
		var h heap
		var blocks []plainBlock
		for range 400 {
			if len(blocks) > 0 && random.IntN(2) == 0 {
				i := random.IntN(len(blocks))
				if size, from := h.remove(blocks[i].start); size != blocks[i].size || from != blocks[i].site {
					t.Fatalf("seed %d: removing %+v gives %d bytes of %p", seed, blocks[i], size, from)
				}
				blocks[i], blocks = blocks[len(blocks)-1], blocks[:len(blocks)-1]
			} else {
				start, size := 16*(1+random.Uint64N(span/16)), 1+random.Uint64N(span>>(3+random.IntN(7)))
				stride, from := (size+15)/16*16+16*random.Uint64N(5), sites[random.IntN(2)]
				for n := 1 + random.IntN(6); n > 0 && isFree(blocks, start, size); n, start = n-1, start+stride {
					h.add(start, size, from)
					blocks = append(blocks, plainBlock{start, size, from})
				}
			}
			for i := 0; i < 8 && len(blocks) > 0; i++ {
				near := blocks[random.IntN(len(blocks))]
				address := []uint64{near.start - 1, near.start, near.start + near.size - 1, near.start + near.size}[i%4]
				if start, size, from := h.find(address); (plainBlock{start, size, from}) != plainFind(blocks, address) {
					t.Fatalf("seed %d: %d is in %d+%d, want %+v", seed, address, start, size, plainFind(blocks, address))
				}
			}
		}
		for _, b := range blocks {
			h.remove(b.start)
		}
		if h.runs != 0 || len(h.buckets) != 0 {
			t.Errorf("seed %d: an empty heap has %d runs in %d buckets", seed, h.runs, len(h.buckets))
		}
	}
}

func TestNodesOfAListTakeLittleRoom(t *testing.T) {
	var h heap
	from := &site{}
	for i := range uint64(1 << 16) {
		h.add(1<<20+32*i, 24, from)
	}
	if pages := 32 << 16 >> firstShift; h.runs != pages {
		t.Errorf("%d runs for %d pages", h.runs, pages)
	}
}
