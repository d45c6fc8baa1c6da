package report_test

import (
	"context"
	"os"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// chromium is a driver that speaks the DevTools protocol.
type chromium struct{ ctx context.Context }

// startChromium starts Chromium for the length of a test.
func startChromium(t *testing.T) *browser {
	t.Helper()
	path := findBrowser(t, "TRACEGAP_CHROMIUM", "chromium", "chromium-browser", "google-chrome")
	ctx, stopProcess := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("hide-scrollbars", true), chromedp.Flag("disable-lcd-text", true), chromedp.Flag("disable-smooth-scrolling", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	t.Cleanup(stopProcess)
	ctx, stop := chromedp.NewContext(ctx)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx, prefers("light")); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	b := &browser{driver: chromium{ctx}}
	err := chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *runtime.EventConsoleAPICalled:
			b.complain("console.%s was called", e.Type)
		case *runtime.EventExceptionThrown:
			b.complain("exception: %s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception)
		case *log.EventEntryAdded:
			b.complain("logged: %s", e.Entry.Text)
		case *network.EventRequestWillBeSent:
			b.noteRequest(e.Request.URL)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func perform[T any](c chromium, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func (c chromium) do(action chromedp.Action[chromedp.Void]) error {
	_, err := perform(c, action)
	return err
}

func command[P any](cmd cdp.Command[P, cdp.Empty], params P) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, cmd, params)
		return err
	})
}

// prefers sets the system's colour scheme.
func prefers(scheme string) chromedp.Action[chromedp.Void] {
	return command(emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
}

func (c chromium) navigate(address string) error { return c.do(chromedp.Navigate(address)) }

func (c chromium) resize(width, height int) error {
	return c.do(chromedp.EmulateViewport(int64(width), int64(height)))
}

func (c chromium) evaluate(expression string) (string, error) {
	return perform(c, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
}

func (c chromium) hover(x, y float64) error {
	return c.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
}

func (c chromium) click(x, y float64, times int) error {
	return c.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(times)))
}

func (c chromium) drag(fromX, toX, y float64) error {
	return c.do(chromedp.DragAndDropXY(fromX, y, toX, y))
}

func (c chromium) tap(x, y float64) error { return c.do(chromedp.TapXY(x, y)) }

func (c chromium) scrollWithControl(x, y, down float64) error {
	return c.do(command(input.DispatchMouseEvent, input.DispatchMouseEventParams{
		Type: input.DispatchMouseEventTypeMouseWheel, X: x, Y: y, DeltaX: 1, DeltaY: down, Modifiers: int64(kb.ModifierCtrl),
	}))
}

func (c chromium) press(keys string) error { return c.do(chromedp.KeyEvent(keys)) }

func (c chromium) screenshot() ([]byte, error) { return perform(c, chromedp.CaptureScreenshot()) }
