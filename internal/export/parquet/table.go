package parquet

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/parquet-go/parquet-go"

	"github.com/rankscope/rankscope/internal/trace"
)

// Matching gives rows in no order of ranks, so all files of a table are open at once. These bound what that takes.
const (
	mostFiles = 16
	groupRows = 1 << 17
	pageBytes = 1 << 16
	batchRows = 512
)

// table is a folder of files, each for a range of ranks. Several goroutines may add to it, each through its own batcher.
type table[Row any] struct {
	folder string
	width  int // ranks in a file
	parts  []part[Row]
}

type part[Row any] struct {
	name   string
	lock   sync.Mutex
	file   *os.File
	writer *parquet.GenericWriter[Row] // nil until there is a row
}

// byRank makes a table that is partitioned. Names sort as the ranks do.
func byRank[Row any](folder string, ranks int) *table[Row] {
	width, digits := (ranks+mostFiles-1)/mostFiles, len(strconv.Itoa(ranks-1))
	t := &table[Row]{folder: folder, width: width, parts: make([]part[Row], (ranks+width-1)/width)}
	for i := range t.parts {
		t.parts[i].name = fmt.Sprintf("ranks-%0*d-%0*d.parquet", digits, i*width, digits, min((i+1)*width, ranks)-1)
	}
	return t
}

// inOneFile makes a table that is not.
func inOneFile[Row any](folder string) *table[Row] {
	return &table[Row]{folder: folder, width: trace.MaxRanks, parts: []part[Row]{{name: "all.parquet"}}}
}

func (t *table[Row]) open(p *part[Row]) (err error) {
	if err := os.MkdirAll(t.folder, 0o777); err != nil {
		return err
	}
	if p.file, err = os.Create(filepath.Join(t.folder, p.name)); err != nil {
		return err
	}
	// Pages of version 1 with plain numbers are what every reader knows.
	p.writer = parquet.NewGenericWriter[Row](p.file, parquet.Compression(&parquet.Zstd), parquet.DataPageVersion(1),
		parquet.MaxRowsPerRowGroup(groupRows), parquet.PageBufferSize(pageBytes), parquet.KeyValueMetadata("rankscope.schema", "1"))
	return nil
}

func (t *table[Row]) write(part int, rows []Row) error {
	p := &t.parts[part]
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.writer == nil {
		if err := t.open(p); err != nil {
			return err
		}
	}
	_, err := p.writer.Write(rows)
	return err
}

// finish ends the files. A table with no rows gets one, for its columns.
func (t *table[Row]) finish() error {
	empty := true
	for i := range t.parts {
		empty = empty && t.parts[i].writer == nil
	}
	if empty {
		t.parts[0].name = "all.parquet"
		if err := t.open(&t.parts[0]); err != nil {
			return err
		}
	}
	for i := range t.parts {
		if p := &t.parts[i]; p.writer != nil {
			if err := cmp.Or(p.writer.Close(), p.file.Close()); err != nil {
				return err
			}
			p.writer = nil
		}
	}
	return nil
}

// release closes what a failure has left open.
func (t *table[Row]) release() {
	for i := range t.parts {
		if p := &t.parts[i]; p.writer != nil {
			_ = p.file.Close() // it is about to be removed
		}
	}
}

// batcher is one goroutine's way into a table.
type batcher[Row any] struct {
	table   *table[Row]
	batches [mostFiles][]Row
}

func (t *table[Row]) batcher() *batcher[Row] { return &batcher[Row]{table: t} }

func (b *batcher[Row]) add(rank trace.Rank, row Row) error {
	part := int(rank) / b.table.width
	if b.batches[part] = append(b.batches[part], row); len(b.batches[part]) < batchRows {
		return nil
	}
	return b.flushPart(part)
}

func (b *batcher[Row]) flushPart(part int) error {
	rows := b.batches[part]
	b.batches[part] = rows[:0]
	if len(rows) == 0 {
		return nil
	}
	return b.table.write(part, rows)
}

func (b *batcher[Row]) flush() error {
	for part := range b.batches {
		if err := b.flushPart(part); err != nil {
			return err
		}
	}
	return nil
}
