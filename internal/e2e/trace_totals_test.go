package e2e

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"testing"
)

// unitNs bounds the rounding of a call's time: a trace's unit is under 20 ns, and reports give whole nanoseconds.
const unitNs = 21

// leftovers is what matching could not pair.
type leftovers struct {
	Sends      int64 `json:"unmatched_sends"`
	Receives   int64 `json:"unmatched_receives"`
	Doubtful   int64 `json:"doubtful_messages"`
	Backward   int64 `json:"backward_messages"`
	Partial    int64 `json:"partial_collectives"`
	Mismatched int64 `json:"mismatched_collectives"`
}

// totals has the parts of a report that both the counters and the events give.
type totals struct {
	leftovers
	Complete bool
	Damage   []string
	Sites    []siteTotals
	Messages []messageRow
	Sizes    []struct {
		Name, Direction string
		MinBytes        int64 `json:"min_bytes"`
		Count, Bytes    int64
	}
	Processes []struct {
		Threads, Calls int64
		Sent           int64 `json:"bytes_sent"`
		Received       int64 `json:"bytes_received"`
	}
}

type sitePlace struct {
	Name, File, Function, Module string
	Line, Offset                 uint64
}

type siteTotals struct {
	sitePlace
	Calls      int64
	Sent       int64 `json:"bytes_sent"`
	Received   int64 `json:"bytes_received"`
	EmptyPolls int64 `json:"empty_polls"`
	TimeNs     int64 `json:"time_ns"`
	SyncWaitNs int64 `json:"sync_wait_ns"`
}

func readTotals(t *testing.T, dir string, flags ...string) (decoded totals) {
	t.Helper()
	result := rankscope(append([]string{"report", dir, "--format", "json"}, flags...)...).Run(t).MustSucceed(t)
	if err := json.Unmarshal([]byte(result.Stdout), &decoded); err != nil {
		t.Fatalf("decoding the report: %v\n%v", err, result)
	}
	return decoded
}

// checkTrace demands what holds for the trace of every job that finishes.
func checkTrace(t *testing.T, dir string, unmatched leftovers) {
	t.Helper()
	profile, events := readTotals(t, dir), readTotals(t, dir, "--from", "0", "--match")
	if !events.Complete || len(events.Damage) > 0 {
		t.Errorf("complete = %t, damage = %q", events.Complete, events.Damage)
	}
	compareSites(t, events.Sites, profile.Sites)
	for name, pair := range map[string][2]any{
		"sizes": {events.Sizes, profile.Sizes}, "messages": {events.Messages, profile.Messages}, "ranks": {events.Processes, profile.Processes},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("the events give the %s\n%+v\nbut the profile\n%+v", name, pair[0], pair[1])
		}
	}
	if events.leftovers != unmatched {
		t.Errorf("matching leaves %+v, want %+v", events.leftovers, unmatched)
	}
	checkWellFormed(t, dir)
}

func compareSites(t *testing.T, fromEvents, fromProfile []siteTotals) {
	t.Helper()
	missing := map[sitePlace]siteTotals{}
	for _, site := range fromProfile {
		missing[site.sitePlace] = site
	}
	for _, got := range fromEvents {
		want := missing[got.sitePlace]
		delete(missing, got.sitePlace)
		rounded := got
		if distance(got.TimeNs, want.TimeNs) <= unitNs*want.Calls {
			rounded.TimeNs = want.TimeNs
		}
		// Both have the same ticks, but the events turn them into nanoseconds call by call.
		if distance(got.SyncWaitNs, want.SyncWaitNs) <= want.Calls {
			rounded.SyncWaitNs = want.SyncWaitNs
		}
		if rounded != want {
			t.Errorf("the events give\n%+v\nbut the profile\n%+v", got, want)
		}
	}
	if len(missing) > 0 {
		t.Errorf("only the profile has %+v", slices.Collect(maps.Values(missing)))
	}
}

func distance(a, b int64) int64 { return max(a-b, b-a) }
