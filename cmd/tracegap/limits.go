package main

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tracegap/tracegap/trace"
)

const limitsFlag = "max"

// limits is the value of --max, which takes NAME=N any number of times.
type limits struct{ trace.Options }

// registerLimits gives --max to a command that calls analyzeFile.
func registerLimits(cmd *cobra.Command) {
	l := new(limits)
	cmd.Flags().Var(l, limitsFlag, "set a limit on input, such as size=64GB; NAME is "+l.names())
}

func limitsOf(cmd *cobra.Command) trace.Options {
	if f := cmd.Flags().Lookup(limitsFlag); f != nil {
		return f.Value.(*limits).Options
	}
	return trace.Options{}
}

func (l *limits) fields() map[string]*int64 {
	return map[string]*int64{
		"size": &l.MaxSize, "ratio": &l.MaxRatio, "event": &l.MaxEvent,
		"depth": &l.MaxDepth, "entries": &l.MaxEntries, "spans": &l.MaxSpans,
	}
}

func (l *limits) names() string {
	return "one of " + strings.Join(slices.Sorted(maps.Keys(l.fields())), ", ")
}

func (*limits) String() string { return "" }
func (*limits) Type() string   { return "NAME=N" }

var quantity = regexp.MustCompile(`^(?i)(\d+(?:\.\d+)?(?:e\d+)?) ?(?:([kmgt])(i?))?b?$`)

// maxLimit leaves room to add to a limit.
const maxLimit = 1 << 60

func (l *limits) Set(text string) error {
	name, value, _ := strings.Cut(text, "=")
	into := l.fields()[name]
	if into == nil {
		return fmt.Errorf("give NAME=N, where NAME is %s", l.names())
	}
	var n float64
	if m := quantity.FindStringSubmatch(value); m != nil {
		base := map[bool]float64{true: 1000, false: 1024}[m[3] == ""]
		n, _ = strconv.ParseFloat(m[1], 64) // too large a one is infinite
		if m[2] != "" {
			n *= math.Pow(base, float64(1+strings.Index("kmgt", strings.ToLower(m[2]))))
		}
	}
	if n < 1 {
		return errors.New("give a number from 1 up, such as 5000, 200M, 64GB or 2GiB")
	}
	*into = int64(math.Round(min(n, maxLimit)))
	return nil
}
