package index

import (
	"slices"

	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

// arrows gives what a rank sends in the viewport, and what it receives there from outside it.
func (q *ViewQuery) arrows(r *readers, shown []int, rank int) (arrows Numbers) {
	sent := func(c *lanes.Cursor, count int) {
		if arrival := c.End + c.Extra(peerLeave); c.Extra(peerThread) != none && (c.End >= q.From || arrival >= q.Until) {
			arrows = append(arrows, int64(rank), c.Extra(ownThread), c.End-q.From, c.Extra(messagePeer), c.Extra(peerThread), arrival-q.From, int64(count))
		}
	}
	// The last one before the viewport may pass right through it.
	c := r.lane(laneOf(sends, rank)).Items()
	if before := c.SkipTo(q.From); before > 0 {
		if c.MoveTo(before - 1); c.Next() {
			sent(c, 1)
		}
	}
	q.thin(r.lane(laneOf(sends, rank)), sent)
	q.thin(r.lane(laneOf(receives, rank)), func(c *lanes.Cursor, count int) {
		departure := c.End + c.Extra(peerEnter)
		_, isShown := slices.BinarySearch(shown, int(c.Extra(messagePeer)))
		if c.Extra(peerThread) != none && (!isShown || departure < q.From || departure >= q.Until) {
			arrows = append(arrows, c.Extra(messagePeer), c.Extra(peerThread), departure-q.From, int64(rank), c.Extra(ownThread), c.End-q.From, int64(count))
		}
	})
	return arrows
}

// thin gives all of a lane's moments in the viewport if there is room for them. Otherwise it gives the first of each stretch,
// with the number in that. The stretches are aligned, so that panning keeps the same arrows.
func (q *ViewQuery) thin(lane lanes.Lane, yield func(first *lanes.Cursor, count int)) {
	width := max(int64(arrowPixels*q.perPixel()), 1)
	c := lane.Items()
	last := c.SkipTo(q.Until)
	at := c.SkipTo(q.From)
	crowded := last-at > q.Pixels/arrowPixels
	for at < last && c.Next() {
		first, next := c.Keep(), at+1
		if crowded {
			next = c.SkipTo(min((c.End/width+1)*width, q.Until))
		}
		yield(first, next-at)
		at = next
	}
}
