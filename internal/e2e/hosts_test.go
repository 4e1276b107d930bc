package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/mpitest"
)

// cluster is two hosts, alpha and beta, made of namespaces. They share the file system, but for beta's
// view of the probe's cache, and have no network but the link between them. Their clocks are far apart.
type cluster struct {
	agent string // stands in for ssh
}

const betaAhead = 5000 * time.Second

const holderScript = `set -e
hostname "$1"
mount --bind "$2" /etc/hosts
mount -t tmpfs none /dev/shm
mount -t sysfs none /sys
ip link set lo up
echo "holder $$ ready"
exec sleep 1800`

func newCluster(t *testing.T) cluster {
	t.Helper()
	if !mpitest.HasConda() {
		t.Skip("two hosts are part of `make test-all`")
	}
	if os.Geteuid() != 0 {
		t.Skip("making hosts of namespaces needs root")
	}
	dir := t.TempDir()
	hosts := writeFile(t, dir, "hosts", "127.0.0.1 localhost\n10.77.0.1 alpha\n10.77.0.2 beta\n")
	var pids [2]string
	for i, name := range []string{"alpha", "beta"} {
		holder := mpitest.Command{Args: []string{"unshare", "--net", "--uts", "--mount", "--time", "--monotonic", fmt.Sprint(betaAhead.Seconds() * float64(i)),
			"--fork", "sh", "-c", holderScript, "sh", name, hosts}, Timeout: 30 * time.Minute}.Start(t)
		pids[i] = strings.Fields(holder.AwaitOutput(t, "ready"))[1]
	}
	// Like ssh, the agent passes on next to no variables.
	c := cluster{writeFile(t, dir, "agent", fmt.Sprintf(`#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
case $1 in alpha) pid=%s ;; beta) pid=%s ;; *) exit 255 ;; esac
shift
exec env -i PATH="$PATH" HOME="$HOME" nsenter -t $pid -n -u -m -T sh -c "$*"
`, pids[0], pids[1]))}
	for _, step := range [][]string{
		{"alpha", "ip link add v0 type veth peer name v0 netns " + pids[1]},
		{"alpha", "ip address add 10.77.0.1/24 dev v0 && ip link set v0 up"},
		{"beta", "ip address add 10.77.0.2/24 dev v0 && ip link set v0 up"},
		{"beta", "mkdir -p " + cacheDir + " && mount -t tmpfs none " + cacheDir},
	} {
		mpitest.Command{Args: append([]string{c.agent}, step...)}.Run(t).MustSucceed(t)
	}
	return c
}

// launcher starts one rank on each host.
func (c cluster) launcher(m mpitest.MPI, program ...string) []string {
	return c.launcherOn(m, []string{"alpha", "beta"}, 1, program...)
}

// launcherOn fills the hosts with ranks, one after the other.
func (c cluster) launcherOn(m mpitest.MPI, hosts []string, each int, program ...string) []string {
	var places []string
	for _, host := range hosts {
		places = append(places, slices.Repeat([]string{host}, each)...)
	}
	options := []string{"-hosts", strings.Join(places, ",")}
	if m.Family == mpitest.OpenMPI {
		options[0] = "-H"
		if m.Name == "openmpi4" && hosts[0] != "alpha" { // it would begin with its own host
			options = append(options, "--mca", "rmaps", "seq")
		}
	}
	return slices.Concat(m.Launcher(2)[:1], options, []string{"-n", fmt.Sprint(len(places))}, program)
}

// run runs a command on alpha.
func (c cluster) run(t *testing.T, dir string, command ...string) mpitest.Result {
	t.Helper()
	return c.command(dir, command...).Run(t)
}

func (c cluster) command(dir string, command ...string) mpitest.Command {
	settings := []string{"env", "XDG_CACHE_HOME=" + cacheDir,
		"HYDRA_LAUNCHER=ssh", "HYDRA_LAUNCHER_EXEC=" + c.agent,
		"UCX_TLS=sysv,self", "MPIR_CVAR_CH4_NETMOD=ucx", // over TCP, MPICH 4.0 now and then hangs in MPI_Finalize
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,tcp",
		"OMPI_MCA_mpi_yield_when_idle=1", "OMPI_MCA_hwloc_base_binding_policy=none", "PRTE_MCA_hwloc_default_binding_policy=none",
		"OMPI_MCA_plm_rsh_agent=" + c.agent, "PRTE_MCA_plm_ssh_agent=" + c.agent}
	line := "cd '" + dir + "' && '" + strings.Join(append(settings, command...), "' '") + "'"
	return mpitest.Command{Args: []string{c.agent, "alpha", line}}
}

func TestTwoHosts(t *testing.T) {
	c := newCluster(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		ring := m.Compile(t, ringSource, "-g")
		passVariable := []string{"-genv", "ANSWER", "42"}
		if m.Family == mpitest.OpenMPI {
			passVariable = []string{"-x", "ANSWER=42"}
		}
		round := []string{binary, "run", "--sync", "--"}
		for name, command := range map[string][]string{
			"round":              append(round, c.launcher(m, ring)...),
			"round with options": append(round, c.launcher(m, append(passVariable, ring)...)...),
			"round a script":     append(round, "sh", "-c", strings.Join(c.launcher(m, ring), " ")),
			"under":              c.launcher(m, "env", "XDG_CACHE_HOME="+cacheDir, binary, "run", "--sync", ring),
		} {
			t.Run(name, func(t *testing.T) {
				dir := t.TempDir()
				result := c.run(t, dir, command...).MustSucceed(t)
				r := readFullReport(t, onlyRun(t, dir))
				expectRing(t, r, 2)
				if !slices.Equal(r.Hosts, []string{"alpha", "beta"}) || len(r.Warnings) > 0 {
					t.Errorf("hosts are %q, with warnings %q", r.Hosts, r.Warnings)
				}
				if r.DurationNs > 1000e9 {
					t.Errorf("the run took %d ns: the hosts' clocks were compared", r.DurationNs)
				}
				if result.Stdout != "sum 1\n" || strings.Count(result.Stderr, "2 on 2 hosts") != 1 {
					t.Errorf("want the program's output and one report:\n%v", result)
				}
			})
		}
		t.Run("a rank killed on the other host", func(t *testing.T) {
			dir := t.TempDir()
			c.run(t, dir, append([]string{binary, "run", "-o", "run", "--"}, c.launcher(m, ring, "kill")...)...)
			expectCutShortRing(t, readFullReport(t, filepath.Join(dir, "run")))
		})
	})
}
