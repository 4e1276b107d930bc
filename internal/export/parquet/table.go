package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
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

// layout divides the ranks into ranges, each of which has a file in a table.
type layout struct {
	ranks, width int
}

func layoutOf(ranks int) layout { return layout{ranks, (ranks + mostFiles - 1) / mostFiles} }

func (l layout) ranges() int { return (l.ranks + l.width - 1) / l.width }

func (l layout) rangeOf(rank trace.Rank) int { return int(rank) / l.width }

// name sorts as the ranks do.
func (l layout) name(i int) string {
	digits := len(strconv.Itoa(l.ranks - 1))
	return fmt.Sprintf("ranks-%0*d-%0*d.parquet", digits, i*l.width, digits, min((i+1)*l.width, l.ranks)-1)
}

// table is a folder of files, each for a range of ranks. Several goroutines may add to it, each through its own batcher.
type table[Row any] struct {
	layout
	parts []part[Row]
}

type part[Row any] struct {
	path   string
	lock   sync.Mutex
	file   *os.File
	writer *parquet.GenericWriter[Row] // nil until there is a row
}

// byRank makes a table that is partitioned. Each range's file goes into that range's export.
func byRank[Row any](name string, l layout, exports []string) *table[Row] {
	t := &table[Row]{l, make([]part[Row], l.ranges())}
	for i := range t.parts {
		t.parts[i].path = filepath.Join(exports[i], name, l.name(i))
	}
	return t
}

// inOneFile makes a table that is not.
func inOneFile[Row any](export, name string) *table[Row] {
	return &table[Row]{parts: []part[Row]{{path: filepath.Join(export, name, "all.parquet")}}}
}

// fillIfEmpty gives a table that has no rows a file, for its columns.
func fillIfEmpty[Row any](export, name string) error {
	if _, err := os.Stat(filepath.Join(export, name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	t := inOneFile[Row](export, name)
	defer t.release()
	return cmp.Or(t.write(0, nil), t.finish())
}

func (t *table[Row]) open(p *part[Row]) (err error) {
	if err := os.MkdirAll(filepath.Dir(p.path), 0o777); err != nil {
		return err
	}
	if p.file, err = os.Create(p.path); err != nil {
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

// finish ends the files.
func (t *table[Row]) finish() error {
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
	part := b.table.rangeOf(rank)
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
