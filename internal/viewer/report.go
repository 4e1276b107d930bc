package viewer

import (
	"bytes"
	"cmp"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/viewer/index"
)

// report is written afresh each time, since the job may still be running.
func (r *request) report() (any, error) {
	if r.run.Report == nil {
		return nil, index.ErrNotFound
	}
	run, err := r.run.Open()
	if err != nil {
		return nil, err
	}
	var html bytes.Buffer
	err = r.run.Report(&html, trace.Interruptible(r.Context(), run))
	return page{html.Bytes(), "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}, cmp.Or(r.Context().Err(), err)
}
