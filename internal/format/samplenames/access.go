package samplenames

import (
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/x86"
)

// SetAccess gives a clock sample the access that was found for it.
func SetAccess(s *trace.Sample, access x86.Access) {
	s.Address, s.Access.Operation = access.Address, trace.Load
	if access.Store {
		s.Access.Operation = trace.Store
	}
	if access.Chased {
		s.Flags |= trace.Chased
	}
	if access.Distance > 1 {
		s.Flags |= trace.Distant
	}
}
