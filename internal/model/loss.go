package model

// A Loss is a way in which input is dropped or repaired.
type Loss struct {
	Name    string // the key in JSON output
	Meaning string // completes "3 × ..."
}

// Losses counts each Loss that occurred.
type Losses map[Loss]int

// Losses that any reader may count. A reader declares its own beside its code.
var (
	BadTime = Loss{"bad_time", "event dropped: its time is missing, negative or absurd"}
	BadSpan = Loss{"negative_duration", "event dropped: it ends before it starts"}

	BadAmount = Loss{"bad_amount", "count of bytes or FLOPs left out: it is negative or absurd"}

	CutShort = Loss{"cut_short", "file cut short: it was read up to the cut, and whatever came after is missing"}
)
