package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

var errNoPage = refusal(http.StatusNotFound, "There is no page at this address.")

// handler answers a visit, or returns the error that is shown in its place.
type handler func(*visit) error

// visit is one request. Templates read its exported fields and methods.
type visit struct {
	*console
	ctx context.Context
	w   http.ResponseWriter
	r   *http.Request

	// client calls the API as the visitor, in Scheme.
	client *client.Client
	// Me is nil before signing in.
	Me *client.Caller
	// Scheme is an id, uid: and a uid, or [events.AllSchemes].
	Scheme string
	// Home is the path that the session's pages are below: root, or a portal link's.
	Home string
	// Portal is nil unless the page is a portal link's, and so a customer's.
	Portal *portal
}

func (c *console) open(handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{console: c, ctx: r.Context(), w: w, r: r, Home: homeOf(r.URL.EscapedPath())}
		if v.Home != root {
			v.Portal = &portal{c.links.Portal(), c.links.ReturnURL(v.token())}
			v.Portal.allow(w.Header())
		}
		err := r.ParseForm()
		if err != nil {
			err = refusal(http.StatusBadRequest, "The address or the form cannot be read: %v.", err)
		} else {
			err = handle(v)
		}
		if err != nil {
			v.fail(err)
		}
	})
}

// managing spares a visitor a form that the API would refuse.
func managing(handle handler) handler {
	return func(v *visit) error {
		if !v.CanManage() {
			return refusal(http.StatusForbidden, `This needs a token with the scope "manage".`)
		}
		return handle(v)
	}
}

// notInPortal is for the operator's pages that the API would let a link's token see.
func notInPortal(handle handler) handler {
	return func(v *visit) error {
		if v.Portal != nil {
			return errNoPage
		}
		return handle(v)
	}
}

// withPolicy is for what shows a policy.
func withPolicy(handle handler) handler {
	return func(v *visit) error {
		if !v.ShowsPolicy() {
			return errNoPage
		}
		return handle(v)
	}
}

func refusal(status int, format string, args ...any) error {
	return &client.Problem{Status: status, Detail: fmt.Sprintf(format, args...)}
}

// explain returns what a visitor may read of an error.
func (v *visit) explain(err error) *client.Problem {
	p := client.Problem{Status: http.StatusInternalServerError, Detail: "Hookline has a fault; the server's log says where."}
	if known, ok := errors.AsType[*client.Problem](err); ok {
		p = *known
	} else {
		v.log.Error().Err(err).Str("route", v.r.Pattern).Msg("console page failed")
	}
	p.Detail = v.message(&p)
	return &p
}

func (v *visit) fail(err error) {
	p := v.explain(err)
	if p.Status == http.StatusUnauthorized {
		v.askToSignIn()
		return
	}
	// The page's links must lead where the visitor may go, which the scheme of this address may not be.
	switch {
	case v.Me == nil:
	case v.Portal != nil && !slices.Contains(v.Me.Scopes, events.ScopeRead): // Such a link is for the API alone.
		v.Me = nil
	case !v.CanSwitch() || v.lacksScheme():
		v.Scheme = v.Me.SchemeID
	}
	if render(v, p.Status, "error", http.StatusText(p.Status), p) != nil {
		http.Error(v.w, p.Detail, p.Status)
	}
}

// lacksScheme says whether the address names a scheme that does not exist.
func (v *visit) lacksScheme() bool {
	_, err := v.client.ListWebhooks(v.ctx, client.Query{PageSize: 1})
	return client.StatusOf(err)/100 == 4
}

// outcome is the status of a page, and the message on it, after a call that may have failed.
func (v *visit) outcome(err error) (status int, message string) {
	if err == nil {
		return http.StatusOK, ""
	}
	p := v.explain(err)
	return p.Status, p.Detail
}

// field returns a form's or a query's value, as it was typed but for outer spaces and CRLF.
func (v *visit) field(name string) string { return tidy(v.r.Form.Get(name)) }

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func tidy(text string) string { return strings.TrimSpace(lineEnds.Replace(text)) }

func (v *visit) id() (uuid.UUID, error) {
	id, err := uuid.Parse(v.r.PathValue("id"))
	if err != nil {
		return id, errNoPage
	}
	return id, nil
}

// redirect takes one of the console's addresses.
func (v *visit) redirect(to string) error {
	http.Redirect(v.w, v.r, v.below(to), http.StatusSeeOther)
	return nil
}

// returnTo is the console's page that a form names as next, else fallback.
func (v *visit) returnTo(fallback string) string {
	next, err := url.Parse(v.field("next"))
	if err != nil || next.Scheme != "" || next.Host != "" || !strings.HasPrefix(next.EscapedPath(), root) || strings.Contains(next.Path, "..") {
		return fallback
	}
	return next.RequestURI()
}

// CanManage says whether to offer changes.
func (v *visit) CanManage() bool { return slices.Contains(v.Me.Scopes, events.ScopeManage) }

// CanSwitch says whether the token works in other schemes too.
func (v *visit) CanSwitch() bool { return v.Me.SchemeID == events.AllSchemes }

// Across says whether the page shows all schemes at once.
func (v *visit) Across() bool { return v.Scheme == events.AllSchemes }

// Base is the path of the present scheme's pages.
func (v *visit) Base() string { return schemePath(v.Scheme) }

// Here is the page's own path and query.
func (v *visit) Here() string { return v.r.URL.RequestURI() }

// Section is the part of the navigation that the page belongs to.
func (v *visit) Section() string {
	below, ok := strings.CutPrefix(v.r.URL.Path, v.Home+"s/"+v.r.PathValue("scheme")+"/")
	if !ok {
		return "none"
	}
	section, _, _ := strings.Cut(below, "/")
	return section
}

// With is Here with one key changed, or removed if value is empty, and from the first page.
func (v *visit) With(key, value string) string {
	query := v.r.URL.Query()
	for name := range query {
		if name == key || query.Get(name) == "" || slices.Contains([]string{"cursor", "before", "page"}, name) {
			query.Del(name)
		}
	}
	if value != "" {
		query.Set(key, value)
	}
	return (&url.URL{Path: v.r.URL.Path, RawPath: v.r.URL.EscapedPath(), RawQuery: query.Encode()}).RequestURI()
}

func schemePath(scheme string) string {
	if scheme != events.AllSchemes {
		scheme = url.PathEscape(scheme)
	}
	return root + "s/" + scheme
}

func logPath(scheme string, id uuid.UUID) string { return schemePath(scheme) + "/logs/" + id.String() }

func webhookPath(scheme string, id uuid.UUID) string {
	return schemePath(scheme) + "/webhooks/" + id.String()
}
