package model

// Issuers gives the host span of each link, or nil. It points into the spans
// that it was made from.
type Issuers []*Span

// FindIssuers takes spans in order of time.
func FindIssuers(spans []Span) Issuers {
	var last LinkID
	for i := range spans {
		last = max(last, spans[i].Link)
	}
	found := make(Issuers, last+1)
	for i := range spans {
		// Of several, the first wins: a runtime call rather than the driver call in it.
		if s := &spans[i]; s.Link != 0 && !s.Kind.OnDevice() && found[s.Link] == nil {
			found[s.Link] = s
		}
	}
	return found
}
