package console

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/printable"
)

const (
	tokenCookie  = "hookline_token"
	noticeCookie = "hookline_notice"
	// themeCookie is written by the script.
	themeCookie = "hookline_theme"

	// maxCookieText fits a browser's 4 KiB once it is encoded.
	maxCookieText = 2900
)

// cookieName holds the port, which browsers ignore: two servers on one host would sign each other out.
// A link's cookies have names of their own, since its pages are sent the console's too.
func (v *visit) cookieName(name string) string {
	if v.Home != root {
		name += "_link"
	}
	if port := (&url.URL{Host: v.r.Host}).Port(); port != "" {
		return name + "_" + port
	}
	return name
}

// setCookie keeps text until the browser closes. Empty text removes the cookie.
func (v *visit) setCookie(name, text string) {
	cookie := &http.Cookie{
		Name: v.cookieName(name), Path: v.Home, HttpOnly: true,
		Value:    base64.RawURLEncoding.EncodeToString([]byte(text[:min(len(text), maxCookieText)])),
		SameSite: http.SameSiteLaxMode, // So that a link in a ticket opens signed in.
		// Always Secure would lock out plain HTTP. Origin tells of TLS that ends at a proxy.
		Secure: v.r.TLS != nil || strings.HasPrefix(v.r.Header.Get("Origin"), "https://"),
	}
	if v.Portal != nil && v.Framed() {
		// Browsers that block third-party cookies take this kind, which they keep apart for each site that frames the page.
		cookie.SameSite, cookie.Secure, cookie.Partitioned = http.SameSiteNoneMode, true, true
	}
	if text == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(v.w, cookie)
}

func (v *visit) cookie(name string) string {
	cookie, err := v.r.Cookie(v.cookieName(name))
	if err != nil {
		return ""
	}
	text, _ := base64.RawURLEncoding.DecodeString(cookie.Value) // The API refuses what is left of a damaged token.
	return string(text)
}

// token is the session's, unchecked. A link's pages may be framed, so they take no token but that link's.
func (v *visit) token() string {
	token := v.cookie(tokenCookie)
	if v.Home != root && (!isLink(token) || linkHome(token) != v.Home) {
		return ""
	}
	return token
}

// Token returns the token, unchecked, that a request with this path and these Host and Cookie headers is signed in with.
func Token(host, path, cookies string) string {
	v := visit{r: &http.Request{Host: host, Header: http.Header{"Cookie": {cookies}}}, Home: homeOf(path)}
	return v.token()
}

// Theme is light or dark if the visitor has chosen, and else empty.
func (v *visit) Theme() string {
	if cookie, err := v.r.Cookie(themeCookie); err == nil && (cookie.Value == "light" || cookie.Value == "dark") {
		return cookie.Value
	}
	return ""
}

// notice is a line that the next page shows once.
type notice struct{ Tone, Text string }

func (v *visit) tell(tone, format string, args ...any) {
	v.setCookie(noticeCookie, tone+" "+printable.Short(fmt.Sprintf(format, args...), 600))
}

func (v *visit) takeNotice() (n notice) {
	// A refresh by the script, perhaps in another tab, would swallow it.
	if text := v.cookie(noticeCookie); text != "" && v.r.Header.Get("X-Refresh") == "" {
		n.Tone, n.Text, _ = strings.Cut(text, " ")
		v.setCookie(noticeCookie, "")
	}
	return n
}

// identify asks the API whose token this is.
func (v *visit) identify(token string) error {
	api, err := client.New(client.Config{URL: "http://hookline.invalid", Token: token, HTTPClient: v.api})
	if err != nil {
		return err
	}
	me, err := api.Me(v.ctx)
	if err != nil {
		return err
	}
	v.Me, v.Scheme = &me, cmp.Or(v.r.PathValue("scheme"), me.SchemeID)
	if name, err := events.ParseSchemeName(v.Scheme); err == nil { // Otherwise it is *, or the API says what is wrong.
		v.Scheme = name
	}
	v.client = api.WithScheme(v.Scheme)
	return nil
}

func signedIn(handle handler) handler {
	return func(v *visit) error {
		if err := v.identify(v.token()); err != nil {
			return err
		}
		return handle(v)
	}
}

// askToSignIn leads to the sign-in page, or to a link's home.
func (v *visit) askToSignIn() {
	to := root + "signin"
	if v.Portal != nil {
		to = root
	} else if v.token() != "" {
		v.setCookie(tokenCookie, "")
		v.tell("warn", "Your token has expired or was revoked. Sign in again.")
	}
	if v.r.Method == http.MethodGet && v.Here() != root {
		to += "?" + url.Values{"next": {v.Here()}}.Encode()
	}
	_ = v.redirect(to)
}

type signInPage struct{ Next, Error string }

func showSignIn(v *visit) error {
	return render(v, http.StatusOK, "signin", "Sign in", signInPage{Next: v.returnTo(root)})
}

func signIn(v *visit) error {
	token := v.field("token")
	if kind, rest, _ := strings.Cut(token, " "); strings.EqualFold(kind, "Bearer") {
		token = strings.TrimSpace(rest)
	}
	if isLink(token) { // It gets a session of its own, and leaves this one alone.
		http.Redirect(v.w, v.r, LinkAddress(token), http.StatusSeeOther)
		return nil
	}
	err := v.identify(token)
	switch {
	case client.StatusOf(err) == http.StatusUnauthorized:
		err = refusal(http.StatusUnauthorized, "That token is unknown, revoked or expired.")
	case err != nil:
	case !slices.Contains(v.Me.Scopes, events.ScopeRead):
		err = refusal(http.StatusForbidden, `That token lacks the scope "read", so there is nothing that it could show.`)
	case len(token) > maxCookieText:
		err = refusal(http.StatusBadRequest, "A cookie cannot hold a token of over %d bytes.", maxCookieText)
	default:
		v.setCookie(tokenCookie, token)
		v.setCookie(noticeCookie, "")
		// next may be a page that an earlier session led to.
		if next := v.returnTo(root); v.CanSwitch() || strings.HasPrefix(next, v.Base()+"/") {
			return v.redirect(next)
		}
		return v.redirect(root)
	}
	v.Me = nil
	status, message := v.outcome(err)
	return render(v, status, "signin", "Sign in", signInPage{v.returnTo(root), message})
}

func signOut(v *visit) error {
	v.setCookie(tokenCookie, "")
	return v.redirect(root + "signin")
}
