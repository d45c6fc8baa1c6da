package report_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// firefox is a driver that speaks WebDriver BiDi, which Firefox serves by itself.
type firefox struct {
	conn    *websocket.Conn
	replies chan bidiMessage
	lastID  int
	tab     string
}

// A bidiMessage is the reply to a command, or an event.
type bidiMessage struct {
	ID                    int
	Type, Method, Message string
	Result                json.RawMessage
	Params                struct {
		Text    string
		Request struct{ URL string }
	}
}

// firefoxSettings keep it off the network, in the light theme, and from animating a scroll.
const firefoxSettings = `user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("layout.css.prefers-color-scheme.content-override", 1);
user_pref("general.smoothScroll", false);
user_pref("dom.w3c_touch_events.enabled", 1);
user_pref("dom.ipc.processPrelaunch.enabled", false);
user_pref("browser.sessionhistory.max_total_viewers", 0);
`

// startFirefox starts Firefox for the length of a test, with a new profile.
func startFirefox(t *testing.T) *browser {
	t.Helper()
	path, profile := findBrowser(t, "TRACEGAP_FIREFOX", "firefox-esr", "firefox"), t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
	}
	must(os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxSettings), 0o666))
	process := exec.Command(path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0", "about:blank")
	process.Env = append(os.Environ(), "HOME="+profile)
	stderr, err := process.StderrPipe()
	must(err)
	must(process.Start())
	f := &firefox{replies: make(chan bidiMessage, 1)}
	t.Cleanup(func() {
		// Left to close by itself, it has ended its other processes before the profile is removed.
		if f.conn == nil || f.call("browser.close", object{}, nil) != nil {
			_ = process.Process.Kill()
		}
		defer time.AfterFunc(patience, func() { _ = process.Process.Kill() }).Stop()
		_ = process.Wait()
	})

	watchdog := time.AfterFunc(patience, func() { _ = process.Process.Kill() })
	address, err := bidiAddress(stderr)
	watchdog.Stop()
	must(err)
	f.conn, _, err = websocket.Dial(t.Context(), address+"/session", nil)
	must(err)
	f.conn.SetReadLimit(-1)
	b := &browser{driver: f}
	go f.listen(b)

	var tab struct{ Context string }
	must(f.call("session.new", object{"capabilities": object{}}, nil))
	must(f.call("browsingContext.create", object{"type": "tab"}, &tab))
	f.tab = tab.Context
	must(f.call("session.subscribe", object{"events": []string{"log.entryAdded", "network.beforeRequestSent"}, "contexts": []string{f.tab}}, nil))
	return b
}

// bidiAddress reads where Firefox listens, and then discards whatever else it prints.
func bidiAddress(stderr io.Reader) (string, error) {
	var printed []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); printed = append(printed, lines.Text()) {
		if address, ok := strings.CutPrefix(lines.Text(), "WebDriver BiDi listening on "); ok {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return address, nil
		}
	}
	return "", fmt.Errorf("it ended without listening: %s", strings.Join(printed, "\n"))
}

func (f *firefox) listen(b *browser) {
	defer close(f.replies)
	for {
		var m bidiMessage
		if wsjson.Read(context.Background(), f.conn, &m) != nil {
			return
		}
		switch m.Method {
		case "":
			f.replies <- m
		case "log.entryAdded":
			b.complain("logged: %s", m.Params.Text)
		case "network.beforeRequestSent":
			b.noteRequest(m.Params.Request.URL)
		}
	}
}

// call sends a command, and decodes its result unless that is nil.
func (f *firefox) call(method string, params object, result any) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	f.lastID++
	if err := wsjson.Write(ctx, f.conn, object{"id": f.lastID, "method": method, "params": params}); err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s: %w", method, ctx.Err())
		case reply, open := <-f.replies:
			switch {
			case !open:
				return fmt.Errorf("%s: Firefox closed the connection", method)
			case reply.ID != f.lastID: // It answers a command that was given up on.
			case reply.Type == "error":
				return fmt.Errorf("%s: %s", method, reply.Message)
			case result == nil:
				return nil
			default:
				return json.Unmarshal(reply.Result, result)
			}
		}
	}
}

func (f *firefox) navigate(address string) error {
	return f.call("browsingContext.navigate", object{"context": f.tab, "url": address, "wait": "complete"}, nil)
}

func (f *firefox) resize(width, height int) error {
	return f.call("browsingContext.setViewport", object{"context": f.tab, "viewport": object{"width": width, "height": height}}, nil)
}

func (f *firefox) evaluate(expression string) (string, error) {
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails *struct{ Text string }
	}
	err := f.call("script.evaluate", object{"expression": expression, "target": object{"context": f.tab}, "awaitPromise": true}, &reply)
	if err == nil && reply.ExceptionDetails != nil {
		err = errors.New(reply.ExceptionDetails.Text)
	}
	return reply.Result.Value, err
}

func (f *firefox) act(sources ...object) error {
	return f.call("input.performActions", object{"context": f.tab, "actions": sources}, nil)
}

func pointer(kind string, actions ...object) object {
	return object{"type": "pointer", "id": kind, "parameters": object{"pointerType": kind}, "actions": actions}
}

func moveTo(x, y float64) object {
	return object{"type": "pointerMove", "x": math.Round(x), "y": math.Round(y)}
}

var pointerDown, pointerUp = object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0}

func (f *firefox) hover(x, y float64) error { return f.act(pointer("mouse", moveTo(x, y))) }

func (f *firefox) click(x, y float64, times int) error {
	actions := []object{moveTo(x, y)}
	for range times {
		actions = append(actions, pointerDown, pointerUp)
	}
	// Without a release, a later click in the same place would count on from this one.
	return cmp.Or(f.act(pointer("mouse", actions...)), f.call("input.releaseActions", object{"context": f.tab}, nil))
}

func (f *firefox) drag(fromX, toX, y float64) error {
	return f.act(pointer("mouse", moveTo(fromX, y), pointerDown, moveTo((fromX+toX)/2, y), moveTo(toX, y), pointerUp))
}

func (f *firefox) tap(x, y float64) error {
	return f.act(pointer("touch", moveTo(x, y), pointerDown, pointerUp))
}

// webDriverKeys gives WebDriver's codes for the keys that have no character.
var webDriverKeys = map[string]string{
	kb.Tab: "\uE004", kb.Enter: "\uE006", kb.Control: "\uE009", kb.Escape: "\uE00C", kb.End: "\uE010", kb.Home: "\uE011",
	kb.ArrowLeft: "\uE012", kb.ArrowUp: "\uE013", kb.ArrowRight: "\uE014", kb.ArrowDown: "\uE015",
}

func key(action, name string) object {
	return object{"type": action, "value": cmp.Or(webDriverKeys[name], name)}
}

func keyboard(actions ...object) object {
	return object{"type": "key", "id": "keys", "actions": actions}
}

func (f *firefox) scrollWithControl(x, y, down float64) error {
	scroll := object{"type": "scroll", "x": int(x), "y": int(y), "deltaX": 0, "deltaY": int(down)}
	return cmp.Or(f.act(keyboard(key("keyDown", kb.Control))),
		f.act(object{"type": "wheel", "id": "wheel", "actions": []object{scroll}}), f.act(keyboard(key("keyUp", kb.Control))))
}

func (f *firefox) press(keys string) error {
	var actions []object
	for _, name := range keys {
		actions = append(actions, key("keyDown", string(name)), key("keyUp", string(name)))
	}
	return f.act(keyboard(actions...))
}

func (f *firefox) screenshot() ([]byte, error) {
	var reply struct{ Data []byte }
	err := f.call("browsingContext.captureScreenshot", object{"context": f.tab}, &reply)
	return reply.Data, err
}
