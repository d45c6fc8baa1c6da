package lists

import (
	"runtime"
	"sync"
)

// maxParts bounds the goroutines of InParts. Passes over a trace are limited by the speed of
// memory, so more would gain little.
const maxParts = 4

// InParts cuts items into consecutive parts, one for each core but none shorter than least.
// It calls work on all at once, and returns the results in order.
func InParts[T, R any](items []T, least int, work func(part []T) R) []R {
	results := make([]R, max(1, min(runtime.GOMAXPROCS(0), maxParts, len(items)/least)))
	part := func(i int) []T { return items[len(items)*i/len(results) : len(items)*(i+1)/len(results)] }
	var wg sync.WaitGroup
	for i := 1; i < len(results); i++ {
		wg.Go(func() { results[i] = work(part(i)) })
	}
	results[0] = work(part(0))
	wg.Wait()
	return results
}

// ForParts is InParts for work that has no result.
func ForParts[T any](items []T, least int, work func(part []T)) {
	InParts(items, least, func(part []T) struct{} { work(part); return struct{}{} })
}
