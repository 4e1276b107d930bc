package procfs

import (
	"fmt"
	"os"
	"testing"
)

func line(name, state string, threads int) string {
	return fmt.Sprintf("77 (%s) %s 12 77 77 0 -1 4194304 1 0 0 0 0 0 0 0 20 0 %d 0 98765 1 1\n", name, state, threads)
}

func TestStates(t *testing.T) {
	for text, want := range map[string]Stat{
		line("a) Z (b", "R", 1): {Name: "a) Z (b", Parent: 12, Started: "98765"},
		line("app", "Z", 1):     {Name: "app", Parent: 12, Started: "98765", Ended: true},
		line("app", "Z", 3):     {Name: "app", Parent: 12, Started: "98765"},
		line("app", "t", 1):     {Name: "app", Parent: 12, Started: "98765", Suspended: true},
	} {
		if have, err := parse(text); have != want || err != nil {
			t.Errorf("%q gave %+v, %v", text, have, err)
		}
	}
	if self, err := Read(os.Getpid()); err != nil || self.Parent != os.Getppid() || self.Ended {
		t.Errorf("this process is %+v, %v", self, err)
	}
}

func FuzzStat(f *testing.F) {
	f.Add(line("app", "S", 2))
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := parse(text); err == nil && s.Started == "" {
			t.Errorf("%q gave %+v", text, s)
		}
	})
}
