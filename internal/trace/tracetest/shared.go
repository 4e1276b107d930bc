package tracetest

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Shared gives the path of something among the sample traces that may lie beside the checkout, in ../shared/data.
// Most are under other licences, and so are not in the repository. Without them it skips the test.
func Shared(t testing.TB, parts ...string) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	data := filepath.Join(here, "../../../../../shared/data")
	if _, err := os.Stat(data); err != nil {
		t.Skip("skipped: the sample traces of ../shared/data are not there")
	}
	return filepath.Join(append([]string{data}, parts...)...)
}
