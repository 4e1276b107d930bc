package rma

import "testing"

// SetMemory changes the budget for one test.
func SetMemory(t *testing.T, bytes int64) {
	usual := memory
	memory = bytes
	t.Cleanup(func() { memory = usual })
}
