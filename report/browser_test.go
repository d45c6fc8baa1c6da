package report_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	tt "github.com/tracegap/tracegap/internal/tracetest"
)

// This file is what the page's tests see of a browser. browser_chromium_test.go
// and browser_firefox_test.go each drive one.

// A driver works the only tab of a browser, with real input events. Places are in pixels from the window's corner.
type driver interface {
	navigate(address string) error
	resize(width, height int) error
	// evaluate awaits a promise of a string.
	evaluate(expression string) (string, error)
	hover(x, y float64) error
	click(x, y float64, times int) error
	drag(fromX, toX, y float64) error
	tap(x, y float64) error
	scrollWithControl(x, y, down float64) error
	// press takes characters, and the keys of chromedp's package kb.
	press(keys string) error
	screenshot() ([]byte, error)
}

// patience is how long a browser may take over anything. Only one that hangs reaches it.
const patience = 2 * time.Minute

// A browser is a running one, with whatever its page has done wrong: an error, a
// message on the console, or a request for anything but itself.
type browser struct {
	driver
	mu         sync.Mutex
	complaints []string
}

func (b *browser) complain(format string, args ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.complaints = append(b.complaints, fmt.Sprintf(format, args...))
}

func (b *browser) noteRequest(address string) {
	if !strings.HasSuffix(address, "/report.html") && !strings.HasPrefix(address, "data:") {
		b.complain("requested: %s", address)
	}
}

func (b *browser) takeComplaints() (complaints []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	complaints, b.complaints = b.complaints, nil
	return complaints
}

// lacks skips a test that something is missing for, but in CI fails it.
func lacks(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(what)
	}
	t.Skip(what)
}

// findBrowser returns the path in an environment variable, or else that of the first of some programs.
func findBrowser(t *testing.T, variable string, names ...string) string {
	t.Helper()
	path := os.Getenv(variable)
	for _, name := range names {
		if path == "" {
			path, _ = exec.LookPath(name)
		}
	}
	if path == "" {
		lacks(t, fmt.Sprintf("no %s on PATH, and %s is not set", names[0], variable))
	}
	return path
}

// A screen is a window's width and a theme.
type screen struct {
	width int
	dark  bool
}

func (s screen) String() string {
	if s.dark {
		return fmt.Sprint(s.width, "-dark")
	}
	return fmt.Sprint(s.width, "-light")
}

const windowHeight = 700

// A tab is a browser in the hands of one test, which fails if its pages cause any complaint.
type tab struct {
	*browser
	t      *testing.T
	screen screen
}

func newTab(t *testing.T, b *browser, s screen) *tab {
	t.Cleanup(func() {
		for _, complaint := range b.takeComplaints() {
			t.Error(complaint)
		}
	})
	return &tab{b, t, s}
}

func (b *tab) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) load(page []byte) {
	b.t.Helper()
	path := filepath.ToSlash(tt.TempFile(b.t, "report.html", page))
	b.must(b.resize(b.screen.width, windowHeight))
	b.must(b.navigate((&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(path, "/")}).String()))
}

// open shows a page on the tab's screen.
func (b *tab) open(page []byte) {
	b.t.Helper()
	b.load(page)
	b.setScreen(b.screen)
}

// setScreen resizes the window, and chooses the theme with the page's own button.
func (b *tab) setScreen(s screen) {
	b.t.Helper()
	if s.width != b.screen.width {
		b.must(b.resize(s.width, windowHeight))
	}
	b.screen = s
	b.waitFor(fmt.Sprintf(`innerWidth === %d && (($(":root").dataset.theme === "dark") === %t || $("#theme").click())`, s.width, s.dark))
}

// evaluate returns the value of an expression, once the page has drawn what is due.
// In it, $ and $$ select one element and all, and frame awaits the next one.
func evaluate[T any](b *tab, expression string) (value T) {
	b.t.Helper()
	text, err := b.evaluate(`(async ($, $$, frame) => {
		await frame();
		return JSON.stringify((` + expression + `) ?? null);
	})((s) => document.querySelector(s), (s) => [...document.querySelectorAll(s)], () => new Promise(requestAnimationFrame))`)
	b.must(err)
	b.must(json.Unmarshal([]byte(text), &value))
	return value
}

// eventually returns the value of an expression as soon as it is the wanted one. Input takes effect a
// frame or more after it is sent. The wait is counted in frames, which a slow machine also slows.
func eventually[T any](b *tab, expression string, want T) T {
	b.t.Helper()
	wanted, err := json.Marshal(want)
	b.must(err)
	return evaluate[T](b, fmt.Sprintf(`await (async () => {
		for (let frames = 300; ; await frame()) {
			const value = %s;
			if (JSON.stringify(value) === JSON.stringify(%s) || !frames--) return value;
		}
	})()`, expression, wanted))
}

// check fails the test unless an expression comes to have a value.
func check[T any](b *tab, what, expression string, want T) {
	b.t.Helper()
	tt.Equal(b.t, what, eventually(b, expression, want), want)
}

func (b *tab) waitFor(condition string) {
	b.t.Helper()
	if !eventually(b, "Boolean("+condition+")", true) {
		b.t.Fatalf("this never came to hold: %s", condition)
	}
}

// shows checks the text that can be seen in each element that selector matches.
func (b *tab) shows(selector string, want ...string) {
	b.t.Helper()
	check(b, selector, fmt.Sprintf(`$$(%q).filter((e) => e.checkVisibility()).map((e) => e.innerText.replace(/\s+/g, " ").trim())`, selector), append([]string{}, want...))
}

// text returns all that can be read in the elements that selector matches.
func (b *tab) text(selector string) string {
	b.t.Helper()
	return strings.Join(strings.Fields(evaluate[string](b, fmt.Sprintf(`$$(%q).map((e) => e.innerText).join(" ")`, selector))), " ")
}

// A box is a place and a size in the window.
type box struct{ X, Y, Width, Height float64 }

// reveal scrolls to an element unless it can be seen already, and returns its box.
func (b *tab) reveal(selector string) box {
	b.t.Helper()
	return evaluate[box](b, fmt.Sprintf(`await (async (e) => {
		const { left, right, top, bottom } = e.getBoundingClientRect();
		const onTop = e.contains(document.elementFromPoint((left + right) / 2, top + 2));
		if (!onTop || bottom > innerHeight) e.scrollIntoView({ block: "center", inline: "center" });
		await frame();
		await frame();
		return e.getBoundingClientRect().toJSON();
	})($(%q))`, selector))
}

func (b *tab) clickOn(selector string) {
	b.t.Helper()
	at := b.reveal(selector)
	b.must(b.click(at.X+at.Width/2, at.Y+min(at.Height/2, 10), 1))
}

func (b *tab) typeKeys(keys string) {
	b.t.Helper()
	b.must(b.press(keys))
}
