package activity

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tracegap/tracegap/internal/model"
)

func TestEachIDGetsALinkOfItsOwn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var table links
	ids, spans := make([]ID, 20_000), make([]span, 20_000)
	for i := range ids {
		around := [...]int64{0, 1 << 40, math.MaxInt64}[random.IntN(3)]
		ids[i] = ID{Process: random.Int64N(2), Correlation: around + random.Int64N(3000) - 1500}
		spans[i].Link = table.provisional(ids[i])
	}
	if err := table.renumber(spans); err != nil {
		t.Fatal(err)
	}
	linkOf, idOf := map[ID]model.LinkID{}, map[model.LinkID]ID{}
	for i, id := range ids {
		link := spans[i].Link
		if (link == 0) != (id.Correlation == 0) || int(link) > table.count {
			t.Fatalf("%v has the link %d, of %d", id, link, table.count)
		}
		if earlier, seen := linkOf[id]; seen && earlier != link {
			t.Fatalf("%v has the links %d and %d", id, earlier, link)
		}
		if link != 0 {
			linkOf[id], idOf[link] = link, id
		}
	}
	if len(linkOf) != table.count || len(idOf) != table.count {
		t.Errorf("%d IDs have %d links, and the count is %d", len(linkOf), len(idOf), table.count)
	}
}
