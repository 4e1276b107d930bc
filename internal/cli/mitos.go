//go:build linux && !analysisonly

package cli

import (
	"bytes"
	"context"
	"os"

	"github.com/rankscope/rankscope/internal/export/mitos"
)

// mitosFlag is the hidden flag of `run` with which libmitos has its folders written.
const mitosFlag = "for-mitos"

// serveMitos answers on descriptor 3, and its last byte stands for an exit status. internal/probe/c/helper.c listens.
func serveMitos(ctx context.Context, args []string) {
	var answer bytes.Buffer
	var status byte
	messages, err := mitos.Do(ctx, args)
	if err != nil {
		messages, status = append(messages, "Mitos's folder could not be written: "+err.Error()), 1
	}
	for _, message := range messages {
		say(&answer, message)
	}
	_, _ = os.NewFile(3, "program").Write(append(answer.Bytes(), status))
}
