package shared

import (
	"errors"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/totals"
	"github.com/rankscope/rankscope/internal/trace"
)

// entry is one rank's reading or error, in a form that survives gob. A test holds that a reading has nothing else that would not.
type entry struct {
	Reading *totals.Reading // its Whole is nil if that is its Process
	// NeverQueued says of the Process and the Whole that Usage.Runqueue points to 0, which gob takes for nil.
	NeverQueued [2]bool
	Failure     string
	ManyPaths   bool
}

func processes(r *totals.Reading) [2]*trace.Process { return [2]*trace.Process{r.Process, r.Whole} }

func pack(r *totals.Reading, err error) (e entry) {
	if err != nil {
		return entry{Failure: err.Error(), ManyPaths: errors.Is(err, totals.ErrManyPaths)}
	}
	for i, p := range processes(r) {
		e.NeverQueued[i] = p.Usage != nil && p.Usage.Runqueue != nil && *p.Usage.Runqueue == 0
	}
	if e.Reading = new(*r); r.Whole == r.Process {
		e.Reading.Whole = nil
	}
	return e
}

// faulty holds for what may be a passing fault of the file system, and so is read again by a later attempt.
func (e entry) faulty() bool {
	return e.Reading == nil || len(e.Reading.Damage)+len(e.Reading.StreamDamage) > 0
}

func (e entry) unpack() (*totals.Reading, error) {
	r := e.Reading
	switch {
	case e.ManyPaths:
		return nil, totals.ErrManyPaths
	case r == nil:
		return nil, errors.New(e.Failure)
	case r.Whole == nil:
		r.Whole = r.Process
	}
	for i, p := range processes(r) {
		if e.NeverQueued[i] {
			p.Usage.Runqueue = new(time.Duration(0))
		}
		for _, t := range []*time.Time{&p.Origin, &p.Alive, &p.Died} {
			if t.Location() != time.UTC { // the other task's host may be in another zone
				*t = t.Local()
			}
		}
	}
	return r, nil
}
