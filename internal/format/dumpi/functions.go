package dumpi

import "github.com/rankscope/rankscope/internal/trace"

// function enters or leaves one of the program's own.
func (d *decoder) function(r *record) {
	own := d.functions.get(key{low: uint64(r.args.long(0))})
	if own == nil {
		d.left = d.entered
		return
	}
	d.region, d.site = own.region, trace.NoSite
	stack := d.stacks.get(r.thread)
	if r.action == entersFunction {
		d.add(trace.Enter, d.entered)
		d.readings(r, 0, d.entered)
		if d.left = d.entered; len(stack) < trace.MaxDepth {
			stack = append(stack, *own)
		}
	} else {
		d.readings(r, 8, d.left)
		d.add(trace.Leave, d.left)
		stack = without(stack, *own)
	}
	d.stacks.set(r.thread, stack)
	d.enclose(stack)
}

// without gives a stack up to a function's innermost entry.
func without(stack []place, left place) []place {
	const searched = 1024 // frames that a long jump may have skipped
	for i := len(stack) - 1; i >= max(0, len(stack)-searched); i-- {
		if stack[i] == left {
			return stack[:i]
		}
	}
	return stack
}

// enclose sets the site of the calls that follow.
func (d *decoder) enclose(stack []place) {
	if d.site = trace.NoSite; len(stack) > 0 {
		d.site = stack[len(stack)-1].site
	}
}
