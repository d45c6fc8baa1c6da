package view

import (
	"time"

	"github.com/tracegap/tracegap/analyze"
)

// An Experiment is the report of a sweep, or of a search for faster settings.
type Experiment struct {
	Title    string
	Answer   []string // The first entry is the headline.
	Warnings []string
	Plot     *Plot // may be nil; it goes after the first block
	Blocks   []Block

	// Either of these says what the experiment ran on.
	runs     []*analyze.Analysis
	settings []Setting
}

// A Plot sets latency against throughput.
type Plot struct {
	RateName string // such as "calls a second"
	Series   []Series
}

// A Series is the points of one side, in the order of their values.
type Series struct {
	Name   string
	Points []Point
}

// A Point is one run of a sweep.
type Point struct {
	Label   string // its value of the option
	Rate    float64
	Latency time.Duration
}

// Extent returns the greatest rate and latency of any point.
func (p *Plot) Extent() (rate float64, latency time.Duration) {
	for _, s := range p.Series {
		for _, point := range s.Points {
			rate, latency = max(rate, point.Rate), max(latency, point.Latency)
		}
	}
	return rate, latency
}

// SeriesLetter returns the letter that marks the points of a series, by its index.
func SeriesLetter(index int) string { return string(rune('A' + index%26)) }

// code adds lines that are to be copied as they are.
func (b *Block) code(lines ...string) { b.Paragraphs = append(b.Paragraphs, Paragraph{Code: lines}) }
