package mitos

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/trace"
)

func chunkOf(rank int32, definitions string, samples ...native.FetchedSample) []byte {
	data, _ := binary.Append(nil, binary.NativeEndian, chunkHead{[8]byte([]byte(chunkMagic)), rank, uint32(len(definitions)), uint32(len(samples))})
	data, _ = binary.Append(append(data, definitions...), binary.NativeEndian, samples)
	return data
}

func put(t *testing.T, path string, data []byte) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	} else if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestUnlikeAndDamagedPartsKeepAllWholeSamples(t *testing.T) {
	dir := t.TempDir()
	define := func(method trace.SampleMethod) string {
		w := native.NewSampleWriter(nil)
		w.Variable(native.RawVariable{Variable: trace.Variable{Name: "by " + string(method), Kind: trace.Registered}})
		return put(t, filepath.Join(dir, string(method)), w.Definitions(nil, native.SampleFacts{Method: method}))
	}
	clocked := native.FetchedSample{Address: 8, Weight: 1000, Variable: 1}
	measured := native.FetchedSample{Address: 16, Weight: 1, Variable: 1, Latency: 250, Level: trace.L3, Operation: trace.Load, Measured: true}
	timer := chunkOf(0, define(trace.Timer), clocked, clocked)
	put(t, filepath.Join(dir, "mitos_1_out_0_", rawFile), append(bytes.Clone(timer), timer[:len(timer)-1]...))
	put(t, filepath.Join(dir, "mitos_1_out_1_", rawFile), chunkOf(0, define(trace.PEBS), measured))
	put(t, filepath.Join(dir, "mitos_1_out_2_", rawFile), chunkOf(2, filepath.Join(dir, "gone"), clocked))
	own := put(t, filepath.Join(dir, "mitos_1_out_2_", "notes"), nil)
	other := put(t, filepath.Join(dir, "mitos_11_out_0_", rawFile), timer)

	result := filepath.Join(dir, "mitos_1_out_result")
	if _, err := Do(t.Context(), []string{"merge", result}); err != nil {
		t.Fatal(err)
	}
	messages, err := Do(t.Context(), []string{"post-process", result})
	if said := strings.Join(messages, "\n"); err != nil || !strings.Contains(said, "different methods") || !strings.Contains(said, "no lines or variables") {
		t.Errorf("%s\n%v", said, err)
	}
	table, _ := os.ReadFile(filepath.Join(result, "data", "samples.csv"))
	for text, want := range map[string]int{"\n": 5, ",by timer,": 2, ",by pebs,": 1, ",250,L3,Hit,Load,": 1, ",other memory,": 1} {
		if strings.Count(string(table), text) != want {
			t.Errorf("want %q %d times in\n%s", text, want, table)
		}
	}
	for _, path := range []string{own, other} {
		if _, err := os.Stat(path); err != nil {
			t.Error(err)
		}
	}
}

func FuzzChunks(f *testing.F) {
	f.Add(append(chunkOf(0, "definitions", native.FetchedSample{}), chunkOf(1, "")...))
	f.Fuzz(func(t *testing.T, data []byte) {
		chunks, err := readChunks(bytes.NewReader(data), int64(len(data)))
		var end int64
		for _, c := range chunks {
			if c.start <= end || c.end < c.start {
				t.Fatalf("%+v follows byte %d", c, end)
			}
			end = c.end
		}
		if end > int64(len(data)) || (err == nil) != (end == int64(len(data))) {
			t.Errorf("read %d of %d bytes: %v", end, len(data), err)
		}
	})
}
