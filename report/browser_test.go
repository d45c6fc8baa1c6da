package report_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	tt "github.com/tracegap/tracegap/internal/tracetest"
)

// startBrowser starts Chromium for the length of a test. Without one the test
// is skipped, but in CI fails.
func startBrowser(t *testing.T) context.Context {
	t.Helper()
	path := os.Getenv("TRACEGAP_CHROMIUM")
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path == "" {
			path, _ = exec.LookPath(name)
		}
	}
	if missing := "no chromium on PATH, and TRACEGAP_CHROMIUM is not set"; path == "" && os.Getenv("CI") != "" {
		t.Fatal(missing)
	} else if path == "" {
		t.Skip(missing)
	}
	ctx, stopProcess := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("hide-scrollbars", true), chromedp.Flag("disable-lcd-text", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	t.Cleanup(stopProcess)
	ctx, stop := chromedp.NewContext(ctx)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return ctx
}

// A tab shows one page. When its test ends, the page must have written nothing
// to the console, and asked for nothing but itself.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

func openTab(t *testing.T, browser context.Context, page []byte, before ...chromedp.Action[chromedp.Void]) *tab {
	t.Helper()
	address := (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(tt.TempFile(t, "report.html", page)), "/")}).String()
	ctx, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)
	b := &tab{t: t, ctx: ctx}
	err := chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *runtime.EventConsoleAPICalled:
			b.complain("console.%s was called", e.Type)
		case *runtime.EventExceptionThrown:
			b.complain("exception: %s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception)
		case *log.EventEntryAdded:
			b.complain("logged: %s", e.Entry.Text)
		case *network.EventRequestWillBeSent:
			if e.Request.URL != address && e.Request.URL != "data:," {
				b.complain("requested: %s", e.Request.URL)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		for _, complaint := range b.takeComplaints() {
			t.Error(complaint)
		}
	})
	b.do(chromedp.EmulateViewport(1200, 900), chromedp.Steps(before...), chromedp.Navigate(address))
	return b
}

func (b *tab) complain(format string, args ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.complaints = append(b.complaints, fmt.Sprintf(format, args...))
}

func (b *tab) takeComplaints() (complaints []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	complaints, b.complaints = b.complaints, nil
	return complaints
}

func perform[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 2*time.Minute)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

func (b *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	perform(b, chromedp.Steps(actions...))
}

// evaluate returns the value of an expression, once the page has drawn what is due.
// In it, $ and $$ select one element and all.
func evaluate[T any](b *tab, expression string) T {
	b.t.Helper()
	return perform(b, chromedp.Evaluate[T](`(async ($, $$) => {
		await new Promise(requestAnimationFrame);
		await new Promise(requestAnimationFrame);
		return `+expression+`;
	})((s) => document.querySelector(s), (s) => [...document.querySelectorAll(s)])`, chromedp.EvalAwaitPromise))
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(b.point(selector, 0.5, 10)))
}

// point scrolls to an element, and returns the place that lies a share of the way across it, and some pixels down.
func (b *tab) point(selector string, across, down float64) (x, y float64) {
	b.t.Helper()
	box := evaluate[map[string]float64](b, fmt.Sprintf(`($(%q).scrollIntoView({block: "center"}),
		await new Promise(requestAnimationFrame), $(%[1]q).getBoundingClientRect().toJSON())`, selector))
	return box["x"] + across*box["width"], box["y"] + down
}

// shows checks the text that can be seen in each element that selector matches.
func (b *tab) shows(selector string, want ...string) {
	b.t.Helper()
	got := evaluate[[]string](b, fmt.Sprintf(`$$(%q).filter((e) => e.checkVisibility()).map((e) => e.innerText)`, selector))
	tt.Equal(b.t, selector, got, append([]string{}, want...))
}
