package cli

import (
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/rankscope/rankscope/internal/portable"
	"github.com/rankscope/rankscope/internal/report"
)

func hasDisplay() bool {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return os.Getenv("SSH_CONNECTION") == ""
	}
	return os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != ""
}

// browserFor reads BROWSER as other programs do: commands in a list like PATH, in which %s may stand for the address.
func browserFor(address string) *exec.Cmd {
	for choice := range strings.SplitSeq(os.Getenv("BROWSER"), string(os.PathListSeparator)) {
		words := strings.Fields(choice)
		if _, err := exec.LookPath(choice); err == nil { // a path may have spaces
			words = []string{choice}
		} else if len(words) == 0 {
			continue
		}
		if !strings.Contains(choice, "%s") {
			words = append(words, "%s")
		}
		for i := range words {
			words[i] = strings.ReplaceAll(words[i], "%s", address)
		}
		if browser := exec.Command(words[0], words[1:]...); browser.Err == nil {
			return browser
		}
	}
	switch runtime.GOOS {
	case "darwin":
		return exec.Command("open", address)
	case "windows":
		return exec.Command("rundll32", "url.dll,FileProtocolHandler", address)
	}
	return exec.Command("xdg-open", address)
}

// fileURL puts a slash before a drive's letter, which would otherwise pass for a host.
func fileURL(path string) string {
	path, _ = portable.Abs(path)
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

// showInBrowser opens a page, or says how to reach it. It gives a function that tidies up.
func showInBrowser(stderr io.Writer, page string, port int, open bool) (tidy func()) {
	if !hasDisplay() || os.Getenv("SSH_CONNECTION") != "" {
		host, _ := os.Hostname()
		if self, err := user.Current(); err == nil {
			host = self.Username + "@" + host
		}
		say(stderr, "to see it on your own computer, run this there, and then open the URL:")
		fmt.Fprintf(stderr, "  ssh -N -L %d:127.0.0.1:%d %s\n", port, port, report.ShellWords(host))
	}
	if !open || !hasDisplay() {
		return func() {}
	}
	// Other users can read a browser's command line, so it is given a private file that leads on to the page.
	file, err := os.CreateTemp("", "rankscope-view-*.html")
	if err != nil {
		return func() {}
	}
	fmt.Fprintf(file, `<!doctype html><meta http-equiv="refresh" content="0; url=%s"><a href="%[1]s">rankscope</a>`, page)
	_ = file.Close() // at worst the user opens the URL
	browser := browserFor(fileURL(file.Name()))
	if err := browser.Start(); err != nil {
		say(stderr, "no browser could be started, so open the URL yourself: "+err.Error())
	} else {
		go func() { _ = browser.Wait() }()
	}
	return func() { _ = os.Remove(file.Name()) }
}
