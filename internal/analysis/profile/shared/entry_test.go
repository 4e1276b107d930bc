package shared

import (
	"bytes"
	"encoding/gob"
	"reflect"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/totals"
)

// fill gives every pointer, slice and map something to hold, and leaves that zero, which is what gob is apt to lose.
func fill(t *testing.T, v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(t, v.Index(0))
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.Zero(v.Type().Key()), reflect.Zero(v.Type().Elem()))
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(time.Unix(1e9, 5)))
			return
		}
		for field, value := range v.Fields() {
			if !field.IsExported() {
				t.Fatalf("gob would drop %v.%s", v.Type(), field.Name)
			}
			fill(t, value)
		}
	case reflect.Interface, reflect.Func, reflect.Chan:
		t.Fatalf("gob would drop a %v", v.Type())
	}
}

func TestAllOfAReadingIsStored(t *testing.T) {
	for _, sameProcess := range []bool{false, true} {
		var want *totals.Reading
		if fill(t, reflect.ValueOf(&want).Elem()); sameProcess {
			want.Whole = want.Process
		}
		var stored bytes.Buffer
		var e entry
		if err := gob.NewEncoder(&stored).Encode(pack(want, nil)); err != nil {
			t.Fatal(err)
		}
		if err := gob.NewDecoder(&stored).Decode(&e); err != nil {
			t.Fatal(err)
		}
		if got, err := e.unpack(); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v\ngot  %+v\nwant %+v", err, got.Process, want.Process)
		}
	}
}
