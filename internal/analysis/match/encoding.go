package match

import (
	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

// words is a record as it is stored.
type words [18]int64

func (r *record) pack(w *words) {
	w[0], w[1] = int64(r.at.time), r.at.serial
	w[2], w[3] = int64(r.Post.Leave-r.Post.Enter), int64(r.Done.Enter-r.Post.Enter)
	w[4], w[5], w[6] = int64(r.Done.Leave-r.Done.Enter), r.Bytes, r.number
	w[7], w[8], w[9] = int64(r.Post.Enter-r.at.time), r.received, int64(r.request)
	w[10], w[11] = int64(pair(int32(r.Post.Region), int32(r.Post.Site))), int64(pair(int32(r.Done.Region), int32(r.Done.Site)))
	w[12], w[13] = int64(pair(r.Post.Thread, r.Done.Thread)), int64(r.object)
	w[14], w[15], w[16] = int64(pair(r.size, int32(r.Rank))), int64(r.peer), int64(r.tag)
	w[17] = int64(r.Flags)<<16 | int64(r.kind)<<8 | int64(r.Seen)
}

func (r *record) unpack(w *words) {
	r.at = moment{trace.Time(w[0]), w[1]}
	r.Post.Enter = r.at.time + trace.Time(w[7])
	r.Post.Leave, r.Done.Enter = r.Post.Enter+trace.Time(w[2]), r.Post.Enter+trace.Time(w[3])
	r.Done.Leave = r.Done.Enter + trace.Time(w[4])
	r.Bytes, r.number, r.received, r.request = w[5], w[6], w[8], trace.RequestID(w[9])
	r.Post.Region, r.Post.Site = trace.RegionID(w[10]>>32), trace.SiteID(w[10])
	r.Done.Region, r.Done.Site = trace.RegionID(w[11]>>32), trace.SiteID(w[11])
	r.Post.Thread, r.Done.Thread = unpair(w[12])
	r.object, r.size, r.Rank = trace.ObjectID(w[13]), int32(w[14]>>32), trace.Rank(w[14])
	r.peer, r.tag = trace.Rank(w[15]), int32(w[16])
	r.Flags, r.kind, r.Seen = trace.Flags(w[17]>>16), trace.Kind(w[17]>>8), Seen(w[17])
}

// encode writes a record, makes it the last, and returns its length.
func (last *words) encode(data *[spill.MaxEncoded]byte, r *record) int {
	var next words
	r.pack(&next)
	return spill.Encode(data, last[:], next[:])
}

// decode reads what encode wrote, and returns the rest.
func (last *words) decode(data []byte, r *record) []byte {
	data = spill.Decode(data, last[:])
	r.unpack(last)
	return data
}
