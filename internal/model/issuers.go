package model

// Issuers maps each LinkID to the host span that issued the device work with that link,
// such as a kernel's launch call. The entry is nil if there is no such span, and always
// for link 0. The entries point into the slice that was given to FindIssuers.
type Issuers []*Span

// FindIssuers returns the Issuers of spans, which must be in order of Start.
func FindIssuers(spans []Span) Issuers {
	// Links are numbered roughly in order of time, so the last spans nearly give their count.
	var last LinkID
	for _, s := range spans[max(0, len(spans)-4096):] {
		last = max(last, s.Link)
	}
	found := make(Issuers, last+1)
	// If several host spans have a link, the first is the issuer. That picks a runtime call over
	// the driver call inside it. Going backwards leaves the first without reading any entry.
	for i := len(spans) - 1; i >= 0; i-- {
		s := &spans[i]
		if missing := int(s.Link) + 1 - len(found); missing > 0 {
			found = append(found, make(Issuers, missing)...)
		}
		if s.Link != 0 && !LaunchedKinds.Has(s.Kind) {
			found[s.Link] = s
		}
	}
	return found
}
