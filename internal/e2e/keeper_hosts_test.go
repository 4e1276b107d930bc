package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

func TestKeepersOnTwoHosts(t *testing.T) {
	c := newCluster(t)
	scratch := t.TempDir()
	on := func(t *testing.T, host, command string) string {
		return mpitest.Command{Args: []string{c.agent, host, command}}.Run(t).MustSucceed(t).Stdout
	}
	for _, host := range []string{"alpha", "beta"} {
		on(t, host, "mount -t tmpfs none "+scratch)
	}
	// Each job has a scratch folder of its own, at the path of its working directory.
	flags := func(dir string) []string { return []string{"--trace", "--scratch", scratch + dir} }
	expectAllHome := func(t *testing.T, dir string) {
		t.Helper()
		eventually(t, "the files have moved", func() bool {
			return isHome(dir, "0", "1") && on(t, "alpha", "find "+scratch+dir+" -type f")+on(t, "beta", "find "+scratch+dir+" -type f") == ""
		})
	}

	t.Run("a hang under a launcher that leaves the other ranks running", func(t *testing.T) {
		m, dir := anyMPI(t), t.TempDir()
		job := slices.Concat([]string{"-disable-auto-cleanup", "env", "XDG_CACHE_HOME=" + cacheDir, binary, "run", "-o", "run"},
			killOnHang, []string{m.Compile(t, phasesSource), "pids", "poll"})
		expectKilledForHang(t, dir, c.run(t, dir, c.launcher(m, job...)...), 2)
	})
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		if m.Name == "mpich5" || m.Name == "abi" {
			t.Skip("its launcher is Hydra too")
		}
		ring, phases := m.Compile(t, ringSource), m.Compile(t, phasesSource)
		eachForm(t, func(program ...string) []string { return c.launcher(m, program...) }, func(t *testing.T, job form, under bool) {
			t.Run("scratch", func(t *testing.T) {
				dir := t.TempDir()
				// The ranks linger, so that their files are still away when they have finished.
				result := c.run(t, dir, job(flags(dir), phases, "late")...).MustSucceed(t)
				if strings.Count(result.Stderr, "2 on 2 hosts") != 1 || strings.Contains(result.Stderr, "warning") {
					t.Error(result)
				}
				expectAllHome(t, dir)
			})
			t.Run("scratch and a crash", func(t *testing.T) {
				dir := t.TempDir()
				result := c.run(t, dir, job(flags(dir), ring, "kill")...)
				if !under { // beta has no keeper
					if !isHome(dir, "0") || isHome(dir, "1") || !strings.Contains(result.Stderr, "beta") {
						t.Error(result)
					}
					on(t, "beta", binary+" report "+filepath.Join(dir, "run"))
				}
				expectAllHome(t, dir)
				expectCutShortRing(t, readFullReport(t, filepath.Join(dir, "run")))
			})
			t.Run("progress on scratch disks", func(t *testing.T) {
				dir := t.TempDir()
				result := c.run(t, dir, job(append(flags(dir), "--hang-after", "1s", "--kill-on-hang"), phases, "busy", "late")...)
				if result.ExitCode != 0 || strings.Contains(result.Stderr, hangMessage) {
					t.Error(result)
				}
			})
			t.Run("kill on hang", func(t *testing.T) {
				dir := t.TempDir()
				expectKilledForHang(t, dir, c.run(t, dir, job(killOnHang, phases, "deaf", "pids", "poll")...), 2)
			})
		})
	})
}
