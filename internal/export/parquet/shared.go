package parquet

import (
	"context"
	"encoding/json"
	"iter"
	"runtime"
	"slices"

	"github.com/rankscope/rankscope/internal/analysis/cores"
	"github.com/rankscope/rankscope/internal/export"
	"github.com/rankscope/rankscope/internal/tasks"
	"github.com/rankscope/rankscope/internal/trace"
)

// notes are what task 0 needs of a part, beside its files.
type notes struct {
	Outcomes []export.Outcome
	Ranks    []byte // as JSON, since gob takes a pointer to 0 for nil
	Sites    []trace.SiteID
}

// Share writes this task's share of the files: each range of ranks is a part, once for its events and once for what is
// matched. Task 0 gets the writer that puts them together.
func Share(ctx context.Context, team *tasks.Team, source export.Source) (export.Writer, error) {
	var folders []string
	for _, step := range []tasks.Step{
		{Name: "calls", Work: func(ctx context.Context, parts []tasks.Part) error { return writeEventParts(ctx, source, parts) }},
		{Name: "messages", Work: func(ctx context.Context, parts []tasks.Part) error { return writeMatchedParts(ctx, source, parts) }},
	} {
		step.Parts = layoutOf(source.Run.Definitions().Ranks).ranges()
		more, err := team.Share(ctx, step)
		if err != nil {
			return nil, err
		}
		folders = append(folders, more...)
	}
	return func(ctx context.Context, path string, source export.Source) ([]string, error) {
		return newWriter(ctx, source).assemble(path, folders)
	}, nil
}

// writeEventParts prefers a core for each part, as those that write to one file take turns.
func writeEventParts(ctx context.Context, source export.Source, parts []tasks.Part) error {
	workers := runtime.GOMAXPROCS(0)
	return cores.Share(ctx, workers, len(parts), func(ctx context.Context, next iter.Seq[int]) error {
		for i := range next {
			w := newWriter(ctx, source)
			w.folders[parts[i].Number] = parts[i].Folder
			outcomes, err := w.writeEvents(ctx, max(1, workers/len(parts)))
			if err == nil {
				err = w.finishPart(ctx, parts[i], outcomes, !slices.ContainsFunc(outcomes, func(o export.Outcome) bool { return !o.Sound() }))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// writeMatchedParts does all at once, since any part needs every rank to be read.
func writeMatchedParts(ctx context.Context, source export.Source, parts []tasks.Part) error {
	w := newWriter(ctx, source)
	for _, part := range parts {
		w.folders[part.Number] = part.Folder
	}
	sound, err := w.writeMatched(ctx)
	for _, part := range parts {
		if err == nil {
			err = w.finishPart(ctx, part, nil, sound)
		}
	}
	return err
}

func (w *writer) finishPart(ctx context.Context, part tasks.Part, outcomes []export.Outcome, lasting bool) (err error) {
	if ctx.Err() != nil { // the events then end early, with no error
		return ctx.Err()
	}
	n := notes{Outcomes: outcomes}
	for id := range w.usedSites {
		if w.usedSites[id].Load() {
			n.Sites = append(n.Sites, trace.SiteID(id))
		}
	}
	if n.Ranks, err = json.Marshal(w.ranks); err != nil {
		return err
	}
	return part.Finish(n, lasting)
}

func (w *writer) assemble(path string, parts []string) ([]string, error) {
	var outcomes []export.Outcome
	for _, part := range parts {
		n, err := tasks.ReadNotes[notes](part)
		if err == nil {
			err = json.Unmarshal(n.Ranks, &w.ranks) // which adds to the map
		}
		if err == nil {
			err = tasks.PlaceFiles(part, path)
		}
		if err != nil {
			return nil, err
		}
		for _, id := range n.Sites {
			w.site(id)
		}
		outcomes = append(outcomes, n.Outcomes...)
	}
	warnings, err := w.warnings(outcomes)
	if err != nil {
		return nil, err
	}
	return warnings, w.writeRest(path)
}
