package cli

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/format/dumpi/dumpitest"
)

// atADesk gives a test its own home, no display, and a folder with a trace.
func atADesk(t *testing.T) {
	inFolderWithTrace(t)
	for _, name := range []string{"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "TMPDIR"} {
		t.Setenv(name, t.TempDir())
	}
	for _, name := range []string{"DISPLAY", "WAYLAND_DISPLAY", "SSH_CONNECTION", "BROWSER"} {
		t.Setenv(name, "")
	}
}

// viewing runs the command, lets a test use it, and then presses Ctrl-C. It gives what was written to stderr.
func viewing(t *testing.T, line string, use func(page *url.URL)) string {
	t.Helper()
	var stderr strings.Builder
	reader, writer := io.Pipe()
	code := make(chan int, 1)
	go func() {
		code <- Main(strings.Fields("view "+line), writer, &stderr)
		writer.Close()
	}()
	stdout := bufio.NewReader(reader)
	first, err := stdout.ReadString('\n')
	if err != nil {
		t.Fatalf("it exited %d: %s", <-code, &stderr)
	}
	if page, _ := url.Parse(strings.TrimSpace(first)); regexp.MustCompile(`^http://127\.0\.0\.1:\d+/\?token=\w{26,}\n$`).MatchString(first) {
		use(page)
	} else {
		t.Errorf("the first line is %q", first)
	}
	if err := syscall.Kill(os.Getpid(), syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	if rest, _ := io.ReadAll(stdout); len(rest) > 0 || <-code != 0 {
		t.Errorf("after Ctrl-C it failed, or wrote %q:\n%s", rest, &stderr)
	}
	return stderr.String()
}

func expectPage(t *testing.T, page *url.URL, phrase string) {
	t.Helper()
	answer, err := http.Get(page.String())
	if err != nil {
		t.Error(err)
		return
	}
	defer answer.Body.Close()
	if body, _ := io.ReadAll(answer.Body); answer.StatusCode != 200 || !strings.Contains(string(body), phrase) {
		t.Errorf("%s has no %q: %.300s", answer.Status, phrase, body)
	}
}

func TestViewListensOnLoopbackAndSaysHowToReachIt(t *testing.T) {
	atADesk(t)
	var port string
	stderr := viewing(t, "old", func(page *url.URL) {
		port = page.Port()
		expectPage(t, page, `<div id="app">`)
		// A listener on every address would have this one too.
		if other, err := net.Listen("tcp", "127.0.0.2:"+port); err != nil {
			t.Error(err)
		} else {
			other.Close()
		}
		expectCommand(t, "view old --port "+port, 1, "address already in use. Give --port another number")
	})
	if expectPhrases(t, stderr, fmt.Sprintf("ssh -N -L %s:127.0.0.1:%[1]s ", port)); strings.Contains(stderr, "token") {
		t.Error(stderr)
	}
	viewing(t, "--port "+port, func(page *url.URL) {
		if page.Port() != port {
			t.Error(page)
		}
	})
	if parts, _ := filepath.Glob(os.Getenv("XDG_CACHE_HOME") + "/*/*/part-*"); len(parts) > 0 {
		t.Error("it left", parts)
	}
}

func TestViewRefusesWhatItCannotShow(t *testing.T) {
	atADesk(t)
	expectCommand(t, "view gone", 1, "gone")
	expectCommand(t, "view old --port 70000", 2, "--port")
	expectCommand(t, "view old --cache old/dumpi.meta", 1, "not a directory")
}

func TestTheBrowserIsGivenAPrivateFileAndNotTheToken(t *testing.T) {
	atADesk(t)
	if err := syscall.Mkfifo("told", 0o600); err != nil {
		t.Fatal(err)
	} else if err := os.WriteFile("browser", []byte("#!/bin/sh\nprintf %s \"$*\" >told\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("DISPLAY", ":99")
	t.Setenv("BROWSER", "./browser")
	var file string
	stderr := viewing(t, "old", func(page *url.URL) {
		told, _ := os.ReadFile("told")
		file = strings.TrimPrefix(string(told), "file://")
		text, _ := os.ReadFile(file)
		if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 || strings.Contains(file, page.Query().Get("token")) ||
			!strings.Contains(string(text), "url="+page.String()) {
			t.Errorf("the browser was given %s: %v, %v, %s", told, info, err, text)
		}
	})
	if _, err := os.Stat(file); err == nil || strings.Contains(stderr, "ssh") {
		t.Error("the file is left, or a tunnel was offered:", stderr)
	}
}

func TestBROWSERMayBeAListOfCommands(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("my browser", nil, 0o700); err != nil {
		t.Fatal(err)
	}
	for variable, want := range map[string]string{"./my browser": "./my browser|URL", "no-such-browser::sh -e": "sh|-e|URL", "sh --app=%s -e": "sh|--app=URL|-e"} {
		t.Setenv("BROWSER", variable)
		if have := strings.Join(browserFor("URL").Args, "|"); have != want {
			t.Errorf("%s gives %s", variable, have)
		}
	}
}

func TestViewShowsTheSummaryOfARunWithNoTimeline(t *testing.T) {
	atADesk(t)
	dir := t.TempDir()
	if _, err := dumpitest.Write(dir, 2, func(w *dumpitest.Writer) { w.Mask = dumpitest.Statuses; dumpitest.Ring(60, true)(w) }); err != nil {
		t.Fatal(err)
	}
	viewing(t, dir, func(page *url.URL) { expectPage(t, page, "MPI_Finalize") })
}
