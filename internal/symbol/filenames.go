package symbol

import "path"

// readFileNames returns the files in the header of a DWARF 5 line program, and none for an older
// version. It fails if the header is corrupt.
//
// debug/dwarf reads the same header, but for version 5 it leaves relative directories unjoined, puts
// a directory before names that are already absolute, and allocates for whatever count it finds,
// which for a corrupt count ends the process.
func (d *debugInfo) readFileNames(offset int64, compilationDir string) (files []string, ok bool) {
	section := cursor{rest: d.line[offset:], order: d.order}
	c := section.unit()
	if version := c.fixed(2); version < 5 {
		return nil, !c.failed
	}
	c.take(2 + c.offsetSize + 5)   // address sizes, header length, parameters of the state machine
	c.take(max(c.fixed(1), 1) - 1) // operand counts of the standard opcodes

	var dirs []string
	for i, dir := range d.readPaths(&c) {
		if i > 0 {
			dir.name = joinPath(dirs[0], dir.name)
		} else if path.IsAbs(compilationDir) {
			dir.name = joinPath(compilationDir, dir.name)
		}
		dirs = append(dirs, dir.name)
	}
	for _, file := range d.readPaths(&c) {
		if file.dir >= uint64(len(dirs)) {
			return nil, false
		}
		files = append(files, joinPath(dirs[file.dir], file.name))
	}
	return files, !c.failed
}

func joinPath(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}

// listedPath is a row in the table of directories or of files.
type listedPath struct {
	name string
	dir  uint64
}

// readPaths reads a table that begins with a description of its columns.
func (d *debugInfo) readPaths(c *cursor) []listedPath {
	const contentPath, contentDirectory = 1, 2
	columns := make([]struct{ content, form uint64 }, c.fixed(1))
	for i := range columns {
		columns[i].content, columns[i].form = c.varint(), c.varint()
	}
	count := c.varint()
	if count > uint64(len(c.rest)) {
		c.fail()
	}
	var paths []listedPath
	for ; count > 0 && !c.failed; count-- {
		var p listedPath
		for _, column := range columns {
			switch text, number := d.readCell(c, column.form); column.content {
			case contentPath:
				p.name = text
			case contentDirectory:
				p.dir = number
			}
		}
		paths = append(paths, p)
	}
	return paths
}

// The forms that a line program's header may use.
const (
	formData2    = 0x05
	formData4    = 0x06
	formData8    = 0x07
	formString   = 0x08
	formBlock    = 0x09
	formData1    = 0x0b
	formStrp     = 0x0e
	formUdata    = 0x0f
	formData16   = 0x1e
	formLineStrp = 0x1f
)

func (d *debugInfo) readCell(c *cursor, form uint64) (text string, number uint64) {
	ok := true
	switch form {
	case formString:
		text = c.text()
	case formStrp:
		text, ok = stringAt(d.str, c.fixed(c.offsetSize))
	case formLineStrp:
		text, ok = stringAt(d.lineStr, c.fixed(c.offsetSize))
	case formUdata:
		number = c.varint()
	case formData1:
		number = c.fixed(1)
	case formData2:
		number = c.fixed(2)
	case formData4:
		number = c.fixed(4)
	case formData8:
		number = c.fixed(8)
	case formData16:
		c.take(16)
	case formBlock:
		c.take(c.varint())
	default:
		ok = false
	}
	if !ok {
		c.fail()
	}
	return text, number
}
