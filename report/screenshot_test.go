package report_test

import (
	"bytes"
	"cmp"
	"flag"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tracegap/tracegap/report"
)

var screenshot = flag.Bool("screenshot", false, "remake the README's picture of the HTML report")

func TestScreenshot(t *testing.T) {
	if !*screenshot {
		t.Skip("it only runs with -screenshot")
	}
	g := engines(t)
	g.A.Name, g.B.Name = "native.xplane.pb", "fragmented.xplane.pb"
	b := openTab(t, startBrowser(t), render(t, report.HTML, g), prefers("light"))
	b.do(chromedp.EmulateViewport(1000, 900))
	height := evaluate[int64](b, `($$("#s1-findings, #s1-latency, #s1-ops, #s1-environment, #s1-limits, .detail, .sum, .caption").forEach((e) => e.hidden = true),
		Math.round($(".timeline").getBoundingClientRect().bottom + 24))`)
	b.do(chromedp.EmulateViewport(1000, height))
	evaluate[bool](b, "true")
	full, err := png.Decode(bytes.NewReader(perform(b, chromedp.CaptureScreenshot())))
	if err != nil {
		t.Fatal(err)
	}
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
