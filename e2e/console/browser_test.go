// Package console_test uses the console of the real binary, in Chromium.
package console_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
)

type object = harness.Object

// startBrowser runs Chromium until the test ends.
func startBrowser(t *testing.T) context.Context {
	path := harness.Program(t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 800),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	browser, stop := chromedp.NewContext(allocator)
	t.Cleanup(func() {
		stop()
		stopAllocator()
	})
	require.NoError(t, chromedp.Do(browser))
	return browser
}

// tab has cookies of its own. A script's error, or anything that the content security policy blocks, fails its test.
type tab struct {
	t      *testing.T
	ctx    context.Context
	origin string
}

func openTab(browser context.Context, t *testing.T, origin string) *tab {
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithNewBrowserContext())
	require.NoError(t, chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Type == "error" && m.Source != "network") {
				t.Errorf("the browser says: %s", m)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		watching.Wait()
	})
	return &tab{t, ctx, origin}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, harness.Patience)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, steps...))
}

func eval[T any](b *tab, script string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(script, args...)))
	require.NoError(b.t, err)
	return value
}

// until waits for a script to give true, through any navigation on the way.
func (b *tab) until(script string, args ...any) {
	b.t.Helper()
	script = fmt.Sprintf(script, args...)
	for deadline := time.Now().Add(harness.Patience); ; time.Sleep(30 * time.Millisecond) {
		if done, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && !!(`+script+`)`)); done {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("waited for %s\nat %s, which says:\n%s", script, b.address(), b.text())
		}
	}
}

func (b *tab) text() string    { return eval[string](b, "document.body.innerText") }
func (b *tab) address() string { return strings.TrimPrefix(eval[string](b, "location.href"), b.origin) }

func (b *tab) count(selector string) int {
	return eval[int](b, "document.querySelectorAll(%q).length", selector)
}

func (b *tab) visit(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.origin + path))
}

// enter signs in by the link that the demo prints.
func (b *tab) enter(token string) {
	b.t.Helper()
	b.leave(func() { eval[string](b, "location.href = %q", b.origin+"/console/#token="+token) })
	b.until(`!location.hash && !document.querySelector("[name=token]") && document.querySelector(".who")`)
}

func (b *tab) see(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until("document.body.innerText.includes(%q)", text)
	}
}

// click puts the mouse on the first visible link, button, summary or label that holds this text, as a user does.
func (b *tab) click(text string) {
	b.t.Helper()
	find := fmt.Sprintf(`[...document.querySelectorAll("main :is(a, button, summary, label)"), ...document.querySelectorAll("header :is(a, button)")]
		.find(e => e.checkVisibility() && (e.innerText || e.ariaLabel || "").includes(%q))`, text)
	b.until("%s", find)
	at := eval[[2]float64](b, `(e => { e.scrollIntoView({block: "center"}); const r = e.getClientRects()[0]; return [r.x + r.width/2, r.y + r.height/2] })(%s)`, find)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// follow is a click that leads to a new page.
func (b *tab) follow(text string) {
	b.t.Helper()
	b.leave(func() { b.click(text) })
}

func (b *tab) leave(by func()) {
	b.t.Helper()
	eval[bool](b, "window.left = true")
	by()
	b.until("!window.left")
}

// fill replaces a field's value.
func (b *tab) fill(name, value string) {
	b.t.Helper()
	eval[bool](b, `(e => { e.focus(); e.value = %q; return ["input", "change"].every(type => e.dispatchEvent(new Event(type, {bubbles: true}))) })(document.querySelector("[name=%s]"))`, value, name)
}

func (b *tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// search types into the page's search box, by the keyboard alone.
func (b *tab) search(text string) {
	b.t.Helper()
	// As one event, like a real key's. press sends the character apart, where no script can hold it back.
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: "/", Text: "/"})
	require.NoError(b.t, err)
	b.leave(func() { b.press(text + "\r") })
}

// download fetches a file with the page's cookies.
func (b *tab) download(path string) string {
	b.t.Helper()
	eval[bool](b, `window.file = "", !fetch(%q).then(r => r.text()).then(text => window.file = text)`, path)
	b.until("window.file")
	return eval[string](b, "window.file")
}
