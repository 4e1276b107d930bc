package match

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

func TestAnyRecordSurvivesEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		long := func() int64 { return rapid.Int64().Draw(t, "") }
		short := func() int32 { return rapid.Int32().Draw(t, "") }
		var writer, reader words
		for range 10 {
			want := record{
				End: rapid.Make[End]().Draw(t, "end"), at: moment{trace.Time(long()), long()},
				object: trace.ObjectID(long()), request: trace.RequestID(long()), peer: trace.Rank(short()), tag: short(),
				kind: trace.Kind(short()), size: short(), number: long(), received: long(),
			}
			var data [spill.MaxEncoded]byte
			var got record
			length := writer.encode(&data, &want)
			if rest := reader.decode(data[:length+spill.Slack], &got); got != want || len(rest) != spill.Slack {
				t.Fatalf("got %+v and %d more bytes, want %+v", got, len(rest), want)
			}
		}
	})
}
