package symbol

import (
	"debug/dwarf"
	"sort"
)

// lineTable maps the addresses of one unit to source lines.
type lineTable struct {
	files     []string
	sequences spans[[]lineRow] // each is a stretch of contiguous code, its rows by address
}

type lineRow struct {
	address uint64
	file    int32
	line    int32
}

func (t *lineTable) read(u *unit) {
	root := u.info.entryAt(u.start)
	if !root.exists() {
		return
	}
	offset, ok := root.Val(dwarf.AttrStmtList).(int64)
	if !ok || offset < 0 || offset >= int64(len(u.info.line)) {
		return
	}
	compilationDir, _ := root.text(dwarf.AttrCompDir)
	files, ok := u.info.readFileNames(offset, compilationDir)
	if !ok {
		return
	}
	// debug/dwarf cannot fetch a compilation directory from the supplement, so hand it over.
	r, err := u.info.data.LineReader(&dwarf.Entry{Offset: root.Offset, Field: []dwarf.Field{
		{Attr: dwarf.AttrStmtList, Val: offset},
		{Attr: dwarf.AttrCompDir, Val: compilationDir},
	}})
	if err != nil || r == nil {
		return
	}
	numbers := map[*dwarf.LineFile]int32{}
	for i, f := range r.Files() {
		numbers[f] = int32(i)
		switch {
		case i < len(files):
			t.files = append(t.files, files[i])
		case f != nil:
			t.files = append(t.files, f.Name)
		default:
			t.files = append(t.files, "")
		}
	}
	t.readRows(r, numbers, u.info)
}

func (t *lineTable) readRows(r *dwarf.LineReader, fileNumbers map[*dwarf.LineFile]int32, info *debugInfo) {
	var sequences []span[[]lineRow]
	var rows []lineRow
	for row := new(dwarf.LineEntry); r.Next(row) == nil; {
		if row.EndSequence {
			if len(rows) > 0 && info.isCode(rows[0].address) {
				sequences = append(sequences, span[[]lineRow]{low: rows[0].address, high: row.Address, value: rows})
			}
			rows = nil
			continue
		}
		file, known := fileNumbers[row.File]
		if !known {
			file = -1
		}
		// Of the rows for one address, the last describes the instruction there.
		if last := len(rows) - 1; last >= 0 && rows[last].address == row.Address {
			rows = rows[:last]
		}
		rows = append(rows, lineRow{address: row.Address, file: file, line: int32(row.Line)})
	}
	t.sequences = newSpans(sequences)
}

func (t *lineTable) at(pc uint64) (file string, line int) {
	rows, _ := t.sequences.at(pc)
	after := sort.Search(len(rows), func(i int) bool { return rows[i].address > pc })
	if after == 0 {
		return "", 0
	}
	row := rows[after-1]
	return t.file(int(row.file)), int(row.line)
}

func (t *lineTable) file(number int) string {
	if number < 0 || number >= len(t.files) {
		return ""
	}
	return t.files[number]
}
