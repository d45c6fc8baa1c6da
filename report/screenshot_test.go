package report_test

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tracegap/tracegap/report"
)

var (
	screenshot = flag.Bool("screenshot", false, "remake the README's picture of the HTML report")
	gallery    = flag.String("gallery", "", "write a picture of each kind of page into this folder")
)

// picture returns the top of a page, down to the end of an element.
func (b *tab) picture(last string) []byte {
	b.t.Helper()
	height := evaluate[int](b, fmt.Sprintf(`Math.round($(%q).getBoundingClientRect().bottom + 24)`, last))
	b.must(b.resize(b.screen.width, height))
	b.waitFor(fmt.Sprintf("innerHeight === %d && await frame()", height))
	picture, err := b.screenshot()
	b.must(err)
	return picture
}

func TestGallery(t *testing.T) {
	if *gallery == "" {
		t.Skip("it only runs with -gallery")
	}
	kinds := everyKindOfPage(t)
	for s, browser := range map[screen]*browser{{1280, false}: startChromium(t), {390, true}: startFirefox(t)} {
		for _, kind := range kinds {
			b := newTab(t, browser, s)
			b.open(kind.page)
			b.must(os.WriteFile(filepath.Join(*gallery, fmt.Sprintf("%s-%v.png", kind.name, s)), b.picture("main"), 0o666))
		}
	}
}

func TestScreenshot(t *testing.T) {
	if !*screenshot {
		t.Skip("it only runs with -screenshot")
	}
	g := engines(t)
	g.A.Name, g.B.Name = "native", "fragmented"
	b := newTab(t, startChromium(t), screen{width: 1000})
	b.open(render(t, report.HTML, g))
	evaluate[any](b, `$$("article > section:not(.opening, .part-ledger, .part-timeline), .detail, .sum, .caption, .remark").forEach((e) => e.hidden = true)`)
	full, err := png.Decode(bytes.NewReader(b.picture(".timeline")))
	b.must(err)
	var out bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&out, commonestColours(full)); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile("../docs/images/report.png", out.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
}

// commonestColours keeps 256 colours, which makes a much smaller file.
func commonestColours(full image.Image) *image.Paletted {
	var palette color.Palette
	counts, size := map[color.Color]int{}, full.Bounds().Size()
	for i := range size.X * size.Y {
		c := full.At(i%size.X, i/size.X)
		if counts[c]++; counts[c] == 1 {
			palette = append(palette, c)
		}
	}
	slices.SortStableFunc(palette, func(a, b color.Color) int { return cmp.Compare(counts[b], counts[a]) })
	small := image.NewPaletted(full.Bounds(), palette[:min(256, len(palette))])
	draw.Draw(small, small.Rect, full, image.Point{}, draw.Src)
	return small
}
