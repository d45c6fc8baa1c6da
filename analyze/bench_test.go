package analyze_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/synth"
	"github.com/tracegap/tracegap/trace"
)

// BenchmarkAnalyze is for profiling; `make bench` times the whole process.
func BenchmarkAnalyze(b *testing.B) {
	for name, write := range map[string]func(io.Writer) error{
		"kineto": func(w io.Writer) error { return synth.Standard.Kineto(w, synth.Indented) },
		"chrome": synth.Standard.Chrome,
		"xspace": synth.Standard.XSpace,
	} {
		b.Run(name, func(b *testing.B) {
			var file bytes.Buffer
			if err := write(&file); err != nil {
				b.Fatal(err)
			}
			b.SetBytes(int64(file.Len()))
			b.ReportAllocs()
			for b.Loop() {
				t, err := trace.Read(b.Context(), bytes.NewReader(file.Bytes()), name)
				if err == nil {
					_, err = analyze.Analyze(t, analyze.Options{})
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
