package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	et "github.com/rankscope/rankscope/internal/export/exporttest"
	"github.com/rankscope/rankscope/internal/format/native/nativetest"
	"github.com/rankscope/rankscope/internal/mpitest"
)

const sparkExample = "../../examples/spark_profile.py"

// spark is a standalone master and two workers on loopback, which end with the test.
type spark struct {
	prefix, home, dir, master string
}

func (s spark) command(program string, args ...string) mpitest.Command {
	return mpitest.Command{Args: append([]string{filepath.Join(s.prefix, "bin", program)}, args...), Timeout: 20 * time.Minute,
		Env: []string{"PATH=" + filepath.Join(s.prefix, "bin") + ":" + os.Getenv("PATH"), "JAVA_HOME=" + filepath.Join(s.prefix, "lib", "jvm"),
			"SPARK_HOME=" + s.home, "SPARK_CONF_DIR=" + s.dir, "SPARK_LOCAL_DIRS=" + s.dir, "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=127.0.0.1",
			"SPARK_MASTER_OPTS=-Dspark.master.rest.enabled=false", "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -Djava.io.tmpdir=" + s.dir}}
}

func (s spark) startDaemon(t *testing.T, class, ready string, args ...string) (log string) {
	daemon := s.command("spark-class", append([]string{"org.apache.spark.deploy." + class, "--host", "127.0.0.1", "--port", "0", "--webui-port", "0"}, args...)...)
	daemon.Args = append([]string{"sh", "-c", `exec "$@" 2>&1`, "sh"}, daemon.Args...)
	return daemon.Start(t).AwaitOutput(t, ready)
}

func startSpark(t *testing.T) spark {
	s := spark{prefix: os.Getenv("RANKSCOPE_TEST_SPARK"), dir: t.TempDir()}
	if s.prefix == "" {
		t.Skip("Spark is part of `make test-all`")
	}
	homes, _ := filepath.Glob(filepath.Join(s.prefix, "lib", "python3.*", "site-packages", "pyspark"))
	if len(homes) == 0 {
		t.Fatal("there is no Spark in", s.prefix)
	}
	s.home = homes[0]
	// A job starts only when it has both workers.
	writeFile(t, s.dir, "spark-defaults.conf", "spark.ui.enabled false\nspark.cores.max 2\nspark.sql.shuffle.partitions 4\n"+
		"spark.scheduler.minRegisteredResourcesRatio 1\nspark.scheduler.maxRegisteredResourcesWaitingTime 5min\n")
	s.master = regexp.MustCompile(`spark://127\.0\.0\.1:\d+`).FindString(s.startDaemon(t, "master.Master", "elected leader"))
	for i := range 2 {
		s.startDaemon(t, "worker.Worker", "Successfully registered", "--cores", "1", "--memory", "1g", "--work-dir", s.workerDir(i), s.master)
	}
	return s
}

func (s spark) workerDir(i int) string { return filepath.Join(s.dir, fmt.Sprint("worker", i)) }

func (s spark) submit(t *testing.T, args ...string) string {
	t.Helper()
	return s.command("spark-submit", append([]string{"--master", s.master}, args...)...).Run(t).MustSucceed(t).Stdout
}

// figures is what the example shares with report and waits.
type figures struct {
	Functions []functionRow
	Messages  []messageRow
	Patterns  []struct {
		Name   string
		TimeNs int64 `json:"time_ns"`
	}
}

func readFigures(t *testing.T, documents ...string) (f figures, lateSenders time.Duration) {
	t.Helper()
	for _, document := range documents {
		if err := json.Unmarshal([]byte(document), &f); err != nil {
			t.Fatalf("%v in %s", err, document)
		}
	}
	slices.SortFunc(f.Functions, func(a, b functionRow) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(f.Messages, func(a, b messageRow) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	for _, pattern := range f.Patterns {
		if pattern.Name == "late_sender" {
			lateSenders = time.Duration(pattern.TimeNs)
		}
	}
	return f, lateSenders
}

func TestSpark(t *testing.T) {
	s, m := startSpark(t), mpitest.All(t)[0]
	s.command("mypy", "--strict", "--cache-dir", os.DevNull, sparkExample).Run(t).MustSucceed(t)

	recorded, _ := record(t, m, m.Launcher(4, m.Compile(t, "testdata/spark/late.c", "-g")), "--trace")
	for name, run := range map[string]string{"recorded": recorded, "large": haloRun(t, nativetest.Halo{Ranks: 64, Steps: 1000, Traced: true})} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			launchedBy(m, 2)(t, dir, "export", run, "--parallel", "--to", "parquet", "-o", "tables").MustSucceed(t)
			got, gotLate := readFigures(t, s.submit(t, sparkExample, filepath.Join(dir, "tables")))
			want, wantLate := readFigures(t, alone(t, dir, "report", run, "--from", "0", "--format", "json").MustSucceed(t).Stdout,
				alone(t, dir, "waits", run, "--format", "json").MustSucceed(t).Stdout)
			if !slices.Equal(got.Functions, want.Functions) || !slices.Equal(got.Messages, want.Messages) || gotLate != wantLate {
				t.Errorf("Spark gives %v %v %v\nand we give %v %v %v", got.Functions, got.Messages, gotLate, want.Functions, want.Messages, wantLate)
			}
			if len(got.Functions) == 0 || len(got.Messages) == 0 || gotLate == 0 {
				t.Errorf("something is missing: %+v", got)
			}
		})
	}

	t.Run("all tables", func(t *testing.T) {
		mixed, _ := record(t, m, m.Launcher(2, m.Compile(t, "testdata/jobs/mixed.c", "-g"), filepath.Join(t.TempDir(), "data")), "--trace", "--depth", "2")
		exports := []string{exportTo(t, "parquet", mixed), exportTo(t, "parquet", "../format/dumpi/testdata/conf_no_time_no_status")}
		var query string
		for _, export := range exports {
			tables, _ := filepath.Glob(filepath.Join(export, "*"))
			for _, table := range tables {
				query += fmt.Sprintf("SELECT '%s', count(*) FROM '%[1]s/*.parquet';", table)
			}
		}
		et.ExpectLines(t, "rows", et.DuckDB(t, exports[0], query), s.submit(t, append([]string{"testdata/spark/rows.py"}, exports...)...))
	})

	for i := range 2 {
		logs, _ := filepath.Glob(filepath.Join(s.workerDir(i), "*", "*", "stderr"))
		if !slices.ContainsFunc(logs, func(log string) bool { return strings.Contains(readFile(t, log), "Finished task") }) {
			t.Errorf("worker %d did nothing", i)
		}
	}
}
