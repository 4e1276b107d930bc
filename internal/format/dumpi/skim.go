package dumpi

import (
	"encoding/binary"
	"math/bits"
)

// Most records tell the survey nothing but their size and time. Skimming passes over those in a loop that keeps its
// state in registers, at a third of the cost, and stops at anything else.

const skimmed = 64 // the most bytes that such a record has, lists aside

// skimming says how to pass over a kind of record. The zero value says not to.
type skimming struct {
	allowed    bool
	size       uint8 // of its arguments, unless they have to be measured
	isMeasured bool
	subject    space
	subjectAt  uint8
	action     action
}

// allowSkimming takes a kind of which the survey has seen a record.
func (s *surveyor) allowSkimming(k *kind) {
	switch k.action {
	case plain, sends, sendsLater, posts, probes, joins, broadcasts, reduces, puts, gets, accumulates, synchronises:
		if k.size <= skimmed-uint(headSize[hasThread|hasCPU|hasWall]) {
			s.skimming[k.id] = skimming{true, uint8(k.size), false, k.subject, uint8(k.subjectAt), k.action}
		}
	case endsOne, endsAll, endsAny, endsSome:
		s.skimming[k.id] = skimming{allowed: s.mail.lacksStatuses, isMeasured: true} // which is all that they can tell
	}
}

func (s *surveyor) skim() {
	scanner := s.scanner
	buffer, used, latest := scanner.buffer, uint(scanner.used), uint32(0)
	for used < uint(len(buffer)) && uint(len(buffer))-used >= skimmed {
		b := (*[skimmed]byte)(buffer[used : used+skimmed])
		start, wall := binary.LittleEndian.Uint64(b[:]), b[scanner.wallAt%32:][:12] // remainders spare checks of bounds
		times, id := binary.BigEndian.Uint64(wall), bits.ReverseBytes16(uint16(start))
		later := max(uint32(times>>16), binary.BigEndian.Uint32(wall[8:]))
		if start&scanner.headBits != scanner.headLike || times&secondBits != scanner.secondsLike || later >= 1e9 ||
			id >= kindCount || !s.skimming[id].allowed {
			break
		}
		how, head := &s.skimming[id], scanner.head%32
		size := uint(how.size)
		if how.isMeasured {
			args := buffer[used+head:]
			if size = uint(scanner.kinds[id].measure(args, scanner.mask)); size > uint(len(args)) { // or it is malformed
				break
			}
		} else if how.subject != noSpace {
			at := (head + uint(how.subjectAt)) % skimmed
			o := s.census.current[how.subject%4].get(uint16(b[at])<<8 | uint16(b[(at+1)%skimmed]))
			if o == nil || !o.used {
				break
			}
			if how.action == posts {
				s.mail.noteReceive(raw(b[head:]).envelope())
			} else if how.action <= sendsLater && s.mail.outbox != nil {
				e := raw(b[head:]).envelope()
				s.mail.outbox.add(o, e.peer, e.tag, s.types.bytes(e.count, e.datatype))
			}
		}
		s.counts[id]++
		used, latest = used+head+size, max(latest, later)
	}
	if int(used) > scanner.used {
		scanner.used, s.last = int(used), max(s.last, scanner.second+int64(latest))
	}
}
