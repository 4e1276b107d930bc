// Package nativetest writes run folders of jobs that are too large to run. It goes by docs/run-folder.md, and shares no
// code with the reader.
package nativetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// Halo is a job whose ranks form a ring. In each step they compute, and exchange HaloBytes with both neighbours in five
// calls; every tenth step ends with an MPI_Allreduce. The rank in the middle has the most work.
type Halo struct {
	Ranks, Steps int
	Traced       bool
	// Hung has the job killed while the middle rank waits for a message from rank 0, and all others for it in MPI_Allreduce.
	Hung bool
}

const (
	HaloBytes    = 8192
	ranksPerHost = 128
	world        = 1

	// Times are in ticks, which are nanoseconds.
	begin, ready     = 1000, 1_000_000
	stepTime         = 200_000
	work, jitter     = 100_000, 8192
	extraWork        = 50_000
	posting, latency = 300, 2000
)

// The sites of the program, by the number of their record.
const (
	initialise = iota + 1
	postLeft
	postRight
	sendLeft
	sendRight
	wait
	reduce
	receive
	finalise
)

var functions = []string{initialise: "MPI_Init", postLeft: "MPI_Irecv", postRight: "MPI_Irecv", sendLeft: "MPI_Isend",
	sendRight: "MPI_Isend", wait: "MPI_Waitall", reduce: "MPI_Allreduce", receive: "MPI_Recv", finalise: "MPI_Finalize"}

var started = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// Slow is the rank that has the most work.
func (h Halo) Slow() int { return h.Ranks / 2 }

// Calls counts those of all ranks, in a job that does not hang.
func (h Halo) Calls() int { return h.Ranks * (2 + 5*h.Steps + h.Steps/10) }

// Write makes the folder as a job leaves it: with its files sealed, but not yet finished.
func (h Halo) Write(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, "ranks"), 0o777); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for rank := range h.Ranks {
		group.Go(func() error {
			return os.WriteFile(filepath.Join(dir, "ranks", fmt.Sprint(rank, ".rank")), h.file(rank), 0o666)
		})
	}
	type object = map[string]any
	var sites []object
	for site := initialise; site <= finalise; site++ {
		sites = append(sites, object{"function": functions[site], "depth": 1, "frames": []object{{"function": "main", "file": "halo.c", "line": 10 * site}},
			"stack": []object{{"module": object{"path": "halo", "build_id": "00"}, "offset": site}}})
	}
	manifest := object{"format": 1, "command": []string{"srun", "./halo"}, "started": started, "ended": started.Add(time.Duration(h.end()))}
	if h.Hung {
		manifest["exit_code"] = 137
	}
	write := func(name string, value object) error {
		text, _ := json.Marshal(value) // it is plain data
		return os.WriteFile(filepath.Join(dir, name), text, 0o666)
	}
	return errors.Join(group.Wait(), write("run.json", manifest), write("names.json", object{"format": 1, "sites": sites}))
}

func (h Halo) end() int64 { return ready + int64(h.Steps+1)*stepTime }

// computed gives the time at which a rank's work of a step is done.
func (h Halo) computed(rank, step int) int64 {
	high, low := bits.Mul64(uint64(rank)<<32+uint64(step)+1, 0x9e3779b97f4a7c15)
	high, low = bits.Mul64(high^low, 0xbf58476d1ce4e5b9)
	time := ready + int64(step)*stepTime + work + int64((high^low)%jitter)
	if rank == h.Slow() {
		time += extraWork
	}
	return time
}

// process is a rank in the making.
type process struct {
	Halo
	rank, left, right int
	calls, ticks      [finalise + 1]int64
	latest            record // of the kind that says where its thread is
	tape
}

func (p *process) call(site int, begin, end int64) {
	p.calls[site]++
	p.ticks[site] += end - begin
	p.latest = record{Site: uint64(site), Tag: tag(kindThread, site), Count: begin, Amount: end}
	if p.Traced {
		p.tape.call(site, begin, end)
	}
}

func (p *process) event(code byte, e event) {
	if p.Traced {
		p.tape.event(code, e)
	}
}

func (p *process) step(step int) {
	now, request, peers := p.computed(p.rank, step), 4*int64(step), [2]int64{int64(p.left), int64(p.right)}
	for i, code := range []byte{codePost, codePost, codeSend, codeSend} {
		p.call(postLeft+i, now, now+posting/2)
		p.event(code, event{request: request + int64(i+1), object: world, peer: peers[i%2], bytes: HaloBytes * int64(i/2)})
		now += posting
	}
	p.call(wait, now, max(now, max(p.computed(p.left, step), p.computed(p.right, step))+4*posting)+latency)
	for i, peer := range peers {
		p.event(codeReceive, event{request: request + int64(i+1), detail: int64(postLeft + i), object: world, peer: peer, bytes: HaloBytes})
	}
	for i := range peers {
		p.event(codeComplete, event{request: request + int64(i+3), detail: int64(sendLeft + i)})
	}
	if step%10 == 9 {
		p.call(reduce, p.latest.Amount+posting, p.computed(p.Slow(), step)+10*latency)
		p.event(codeCollective, event{detail: int64(p.Ranks) << 36, object: world, peer: noPeer, bytes: 8, received: 8, number: int64(step / 10)})
	}
}

const noPeer = 1<<28 - 4

func (h Halo) file(rank int) []byte {
	p := &process{Halo: h, rank: rank, left: (rank + h.Ranks - 1) % h.Ranks, right: (rank + 1) % h.Ranks, tape: tape{first: begin, now: begin}}
	p.call(initialise, begin, ready)
	for step := range h.Steps {
		p.step(step)
	}
	records := p.traffic()
	if h.Hung {
		records = append(records, p.hang()...)
	} else {
		p.call(finalise, p.computed(rank, h.Steps), h.end())
		p.event(codeCollective, event{detail: int64(p.Ranks) << 36, object: world, peer: noPeer, number: p.calls[reduce]})
	}
	for site := initialise; site <= finalise; site++ {
		records = append(records, record{Site: uint64(site), Tag: tag(kindCall, site), Detail: uint16(site), Count: p.calls[site], Amount: p.ticks[site]},
			record{Site: uint64(site), Tag: tag(kindFrame, 0), Count: 1, Amount: int64(site)})
	}
	return p.sealed(slices.Concat(p.description(), block(blockRecords, encode(p.latest, records))))
}

func (p *process) traffic() (records []record) {
	add := func(site int, tag uint32, count, bytes int64) {
		records = append(records, record{Site: uint64(site), Tag: tag, Count: count, Amount: count * bytes})
	}
	transfer := func(kind, site int, bytes int64) {
		add(site, tag(kind, site<<8|bits.Len64(uint64(bytes))), p.calls[site], bytes)
	}
	for i, peer := range []int{p.left, p.right} {
		transfer(kindSent, sendLeft+i, HaloBytes)
		transfer(kindReceived, postLeft+i, HaloBytes)
		add(0, tag(kindMessage, peer), int64(p.Steps), HaloBytes)
		add(0, tag(kindArrival, peer), int64(p.Steps), 0)
	}
	transfer(kindSent, reduce, 8)
	transfer(kindReceived, reduce, 8)
	return records
}

// hang enters a last call, and gives the records that say what it waits for.
func (p *process) hang() []record {
	const needReceive, needCollective, communicator = 2, 3, 1 << 12
	site, need := receive, record{Site: world, Tag: tag(kindNeed, 0), Detail: needReceive, Count: 7, Amount: p.latest.Amount}
	if p.rank != p.Slow() {
		site, need.Tag, need.Detail, need.Count = reduce, tag(kindNeed, noPeer), needCollective, reduce<<48|p.calls[reduce]
	}
	p.calls[site]++
	p.latest = record{Site: uint64(site), Tag: tag(kindThread, site), Count: p.computed(p.rank, p.Steps), Amount: p.latest.Amount}
	return []record{need, {Site: world, Tag: tag(kindObject, p.rank), Detail: communicator, Count: p.calls[reduce], Amount: int64(p.Ranks)}}
}

func (p *process) description() []byte {
	const finishedAndExited, traced, headerSize = 3, 256, 296
	var flags uint32
	if !p.Hung {
		flags = finishedAndExited
	}
	if p.Traced {
		flags |= traced
	}
	checkpoint := func(tick int64) [5]int64 { return [5]int64{tick, tick, tick} }
	last := max(p.latest.Count, p.latest.Amount)
	header := encode(preamble, int32(p.rank), int32(p.Ranks), [4]uint32{flags, 0, 1, 0}, [6]int64{}, started.UnixNano(),
		checkpoint(begin), checkpoint(ready), checkpoint(last))
	host := fmt.Sprintf("node%04d", p.rank/ranksPerHost)
	return slices.Concat(block(blockHeader, append(header, make([]byte, headerSize-len(header))...)),
		fields(blockProcess, "host="+host, "job=halo", "clock="+host, "library=none", "arg=./halo", fmt.Sprintf("cpus=%d-%[1]d,", p.rank%ranksPerHost)),
		fields(blockFunctions, functions...), fields(blockModule, "number=1", "path=halo", "build_id=00"),
		fields(blockOffset, fmt.Sprint("at=", ready), "ahead=0", "error=500"), fields(blockOffset, fmt.Sprint("at=", last), "ahead=0", "error=500"))
}
