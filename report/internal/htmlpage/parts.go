package htmlpage

import "slices"

// A part is a stretch of a section under one heading. The menu and the headings are
// both made from this list, so that they cannot differ.
type part struct {
	Name    string // chooses its template, and ends its ID
	Heading string
}

// Parts lists the parts that the section has, in order.
func (s *section) Parts() []part {
	when := func(present bool, name, heading string) part {
		if !present {
			return part{}
		}
		return part{name, heading}
	}
	return slices.DeleteFunc([]part{
		when(len(s.WhatIf) > 0, "what-if", "What if"),
		{"findings", "Findings"},
		{"ledger", "Where the time goes"},
		when(len(s.Sources) > 0, "sources", "Sources"),
		when(len(s.Calls) > 0, "calls", "Calls and timers"),
		when(len(s.Kinds) > 0, "kinds", "Kinds of step"),
		when(s.Tail != nil, "tail", "Slowest steps"),
		{"latency", "Latency"},
		{"timeline", "Timeline"},
		{"ops", "Ops"},
		when(len(s.Kernels) > 0, "kernels", "Kernels"),
		when(len(s.Rooflines) > 0, "roofline", "Roofline"),
		{"environment", "Environment"},
		{"limits", "Limits"},
	}, func(p part) bool { return p.Name == "" })
}
