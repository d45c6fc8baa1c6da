package lists_test

import (
	"strings"
	"testing"

	"github.com/tracegap/tracegap/internal/lists"
	tt "github.com/tracegap/tracegap/internal/tracetest"
)

func TestMapIsNeverNil(t *testing.T) {
	tt.Equal(t, "of two items", lists.Map([]string{"a", "b"}, strings.ToUpper), []string{"A", "B"})
	// JSON writes an empty list as [], but a nil one as null.
	tt.Equal(t, "of none", lists.Map(nil, strings.ToUpper), []string{})
}

func TestFirst(t *testing.T) {
	tt.Equal(t, "two of three", lists.First([]int{1, 2, 3}, 2), []int{1, 2})
	tt.Equal(t, "four of three", lists.First([]int{1, 2, 3}, 4), []int{1, 2, 3})
}

func TestCount(t *testing.T) {
	tt.Equal(t, "odd numbers", lists.Count([]int{1, 2, 3}, func(n int) bool { return n%2 == 1 }), 2)
}

func TestPartsCoverEveryItemOnceAndInOrder(t *testing.T) {
	for _, word := range []string{"", "a", "abc", "abcdefghijk"} {
		parts := lists.InParts([]byte(word), 2, func(part []byte) string { return string(part) })
		tt.Equal(t, "the parts joined", strings.Join(parts, ""), word)
	}
}
