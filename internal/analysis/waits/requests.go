package waits

import (
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// requests has something for each open request. Most ranks have few at a time, which then stay out of the map.
type requests[T any] struct {
	few  *[32]request[T]
	rest map[trace.RequestID]T
	open int
}

type request[T any] struct {
	id    trace.RequestID
	value T
}

func (r *requests[T]) place(id trace.RequestID) *request[T] {
	return &r.few[uint64(id)*0x9e3779b97f4a7c15>>59]
}

func (r *requests[T]) put(id trace.RequestID, value T) {
	if r.few == nil {
		r.few, r.rest = new([len(r.few)]request[T]), map[trace.RequestID]T{}
	}
	place := r.place(id)
	if place.id != 0 && place.id != id {
		r.rest[place.id] = place.value
	}
	place.id, place.value, r.open = id, value, r.open+1
}

func (r *requests[T]) get(id trace.RequestID) (value T, found bool) {
	if r.open == 0 || id == 0 {
		return value, false
	} else if place := r.place(id); place.id == id {
		return place.value, true
	}
	value, found = r.rest[id]
	return value, found
}

func (r *requests[T]) take(id trace.RequestID) (value T, found bool) {
	if r.open == 0 || id == 0 {
		return value, false
	}
	if place := r.place(id); place.id == id {
		value, found, *place = place.value, true, request[T]{}
	} else if value, found = r.rest[id]; found {
		delete(r.rest, id)
	}
	if found {
		r.open--
	}
	return value, found
}

func (r *requests[T]) ids() []trace.RequestID {
	if r.open == 0 {
		return nil
	}
	ids := slices.Collect(maps.Keys(r.rest))
	for i := range r.few {
		if r.few[i].id != 0 {
			ids = append(ids, r.few[i].id)
		}
	}
	return ids
}
