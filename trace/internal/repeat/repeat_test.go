package repeat

import (
	"math/rand/v2"
	"testing"
)

func TestMapAgreesWithAPlainMapInAnyOrder(t *testing.T) {
	var m Map[int, int]
	plain, random := map[int]int{}, rand.New(rand.NewPCG(1, 2))
	for i := range 10_000 {
		key := i % 7
		if random.IntN(5) == 0 {
			key = random.IntN(50)
		}
		want, known := plain[key]
		if got, ok := m.Get(key); got != want || ok != known {
			t.Fatalf("look-up %d: Get(%d) = %d, %t; want %d, %t", i, key, got, ok, want, known)
		}
		if !known {
			plain[key] = i
			m.Put(key, i)
		}
	}
}
