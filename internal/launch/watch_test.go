package launch

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestMain also serves as a rank: it calls a keeper, and then lives until its input ends.
func TestMain(m *testing.M) {
	if len(os.Args) < 4 || os.Args[1] != "rank" {
		m.Run()
		return
	}
	if len(os.Args) > 4 && syscall.Setuid(65534) != nil {
		os.Exit(1)
	}
	connection, err := net.Dial("unix", "@"+os.Args[2])
	if err != nil {
		os.Exit(1)
	}
	fmt.Fprint(connection, os.Args[3])
	if os.Getenv("HOLD") != "" { // it hangs up at the first byte of its input
		_ = connection.(*net.UnixConn).CloseWrite()
		fmt.Print("!")
		_, _ = os.Stdin.Read(make([]byte, 1))
	}
	connection.Close()
	fmt.Print("!")
	_ = syscall.Exec("/bin/cat", []string{"cat"}, nil)
}

type testWatch struct {
	*watch
	name string
}

func newWatch(t *testing.T) testWatch {
	folder := t.TempDir()
	name := job{}.keeperName(folder)
	w, err := listen(name, folder)
	if err != nil {
		t.Fatal(err)
	}
	return testWatch{w, name}
}

func (w testWatch) path(rank int) string {
	return filepath.Join(w.folder, "ranks", fmt.Sprint(rank, ".rank"))
}

func (w testWatch) awaitRanks(t *testing.T, count int) {
	t.Helper()
	if !await(time.Minute, func() bool { return len(w.seen()) == count }) {
		t.Fatalf("%d of %d ranks have been seen", len(w.seen()), count)
	}
}

// call returns once the rank has sent its path.
func (w testWatch) call(t *testing.T, args ...string) (kill func()) {
	t.Helper()
	rank := exec.Command(os.Args[0], append([]string{"rank", w.name}, args...)...)
	_, _ = rank.StdinPipe()
	output, _ := rank.StdoutPipe()
	if err := rank.Start(); err != nil {
		t.Fatal(err)
	}
	kill = func() { _, _ = rank.Process.Kill(), rank.Wait() }
	t.Cleanup(kill)
	if _, err := output.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	return kill
}

func TestLateWatchKeepsTheOrderOfDeaths(t *testing.T) {
	const ranks = 300 // more than one call of epoll_wait returns
	w := newWatch(t)
	w.start()
	var kills []func()
	for rank := range ranks {
		kills = append(kills, w.call(t, w.path(rank)))
	}
	w.awaitRanks(t, ranks)
	w.lock.Lock() // holds the watch up at the first death
	var want []string
	for _, rank := range rand.New(rand.NewPCG(1, 2)).Perm(ranks) {
		kills[rank]()
		want = append(want, w.path(rank))
	}
	w.lock.Unlock()
	w.close()

	dead := slices.DeleteFunc(w.seen(), watchedRank.alive)
	slices.SortFunc(dead, func(a, b watchedRank) int { return a.died.Compare(b.died) })
	if len(dead) != ranks {
		t.Fatalf("%d deaths were noted", len(dead))
	}
	for i, rank := range dead {
		if rank.path != want[i] || i > 0 && !rank.died.After(dead[i-1].died) {
			t.Fatalf("death %d is %+v, want %s", i, rank, want[i])
		}
	}
}

func TestDeathBeginsWhenTheRankHangsUp(t *testing.T) {
	w := newWatch(t)
	w.start()
	slow := exec.Command(os.Args[0], "rank", w.name, w.path(0))
	slow.Env = append(os.Environ(), "HOLD=1")
	input, _ := slow.StdinPipe()
	output, _ := slow.StdoutPipe()
	if err := slow.Start(); err != nil {
		t.Fatal(err)
	}
	w.awaitRanks(t, 1)
	killOther := w.call(t, w.path(1))
	w.awaitRanks(t, 2)
	fmt.Fprint(input, "!")
	if _, err := io.ReadFull(output, make([]byte, 2)); err != nil {
		t.Error(err)
	}
	killOther()
	_, _ = slow.Process.Kill(), slow.Wait()
	w.close()
	if seen := w.seen(); seen[0].alive() || !seen[0].died.Before(seen[1].died) {
		t.Errorf("%+v", seen)
	}
}

func TestWatchInventsNoOrderForRanksThatDiedUnseen(t *testing.T) {
	w := newWatch(t)
	first, second := w.call(t, w.path(0)), w.call(t, w.path(1))
	second()
	first()
	w.start()
	w.close()
	if seen := w.seen(); len(seen) != 2 || seen[0].died.IsZero() || !seen[0].died.Equal(seen[1].died) {
		t.Errorf("%+v", seen)
	}
}

func TestWatchTakesOnlyItsOwnRanks(t *testing.T) {
	w := newWatch(t)
	w.start()
	silent, err := net.Dial("unix", "@"+w.name)
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	for _, path := range []string{"", "ranks/0.rank", w.folder + "/../0.rank", w.folder + "2/ranks/0.rank", w.folder + "/run.json",
		w.folder + strings.Repeat("/a", 3000) + ".rank"} {
		w.call(t, path)
	}
	if os.Geteuid() == 0 {
		w.call(t, w.path(1), "as another user")
	}
	w.call(t, w.path(0))
	w.close()
	if seen := w.seen(); len(seen) != 1 || seen[0].path != w.path(0) || !seen[0].alive() {
		t.Errorf("%+v", seen)
	}
}

func TestOneWatchAHost(t *testing.T) {
	w := newWatch(t)
	defer w.close()
	if _, err := listen(w.name, w.folder); !errors.Is(err, syscall.EADDRINUSE) {
		t.Error(err)
	}
}

func TestLaunchersAnswerToACrashIsNoStop(t *testing.T) {
	received := time.Unix(1000, 0)
	for death, want := range map[time.Duration]bool{
		time.Second: false, -time.Millisecond: false, -300 * time.Millisecond: true, -time.Hour: false,
	} {
		if ranks := []watchedRank{{watched: true}, {watched: true, died: received.Add(death)}}; answersACrash(received, ranks) != want {
			t.Errorf("a death at %v: want %t", death, want)
		}
	}
}
