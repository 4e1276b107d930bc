package otf2

import "github.com/rankscope/rankscope/internal/trace"

// attribute is an entry of an event's attribute list, with global ids.
type attribute struct {
	id    uint32
	value uint64 // its bits, a signed value being extended, or the id to which it refers
}

// extras restores what the model holds and OTF2 has no record for, from an archive that rankscope wrote.
type extras struct{}

// newExtras returns nil for another tool's archive. It takes the anchor's properties, the names of the archive's
// attributes by id, and its strings.
func newExtras(properties map[string]string, attributes map[uint32]string, text func(id uint32) string) (*extras, error) {
	return nil, nil
}

// restoreDefinitions is the last step in making the definitions.
func (x *extras) restoreDefinitions(d *trace.Definitions) {}

// restoreProcess is the last step in making a process. It takes the string properties of its location group.
func (x *extras) restoreProcess(p *trace.Process, properties map[string]string) {}

// restoreEvent corrects the event that was made of a record with attributes. It leaves Kind 0 for one to be dropped.
func (x *extras) restoreEvent(e *trace.Event, list []attribute) {}
