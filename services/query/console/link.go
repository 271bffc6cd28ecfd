package console

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

// A portal link is a session of its own. All pages are served again below its
// home, /console/p/<hash of its token>/, and its cookies have that path. Pages
// write the console's addresses, and [visit.rebase] moves them below the home.
const linkPattern = root + "p/{link}/"

var (
	linkHomePrefix = regexp.MustCompile(`^` + root + `p/[0-9a-f]+/`)
	// ownAddress cannot match users' text, in which templates escape every quote.
	ownAddress = regexp.MustCompile(`(\s(?:href|action|formaction|data-[a-z-]+)=")` + root + `(s/|")`)
)

// Links is what a link's pages must know while they have no token that works.
type Links interface {
	Portal() events.Portal
	// ReturnURL is empty if the link has none.
	ReturnURL(token string) string
}

func isLink(token string) bool { return strings.HasPrefix(token, events.LinkTokenPrefix) }

func linkHome(token string) string {
	return fmt.Sprintf("%sp/%.8x/", root, sha256.Sum256([]byte("home of "+token)))
}

// LinkAddress is the path and the fragment that open a portal link. Browsers send a fragment to no server.
func LinkAddress(token string) string { return linkHome(token) + "#token=" + url.QueryEscape(token) }

// homeOf returns the home of the link that an escaped path is below, or else root.
func homeOf(path string) string {
	if home := linkHomePrefix.FindString(path); home != "" {
		return home
	}
	return root
}

// rebase keeps a link's page within its session.
func (v *visit) rebase(html []byte) []byte {
	if v.Home == root {
		return html
	}
	return ownAddress.ReplaceAll(html, []byte("${1}"+v.Home+"${2}"))
}

// below moves one of the console's addresses below the visit's home.
func (v *visit) below(address string) string {
	return v.Home + strings.TrimPrefix(address, homeOf(address))
}

// Framed says whether the page is inside another. A script's own requests do not tell, so portal.js does.
func (v *visit) Framed() bool {
	destination := v.r.Header.Get("Sec-Fetch-Dest") // Browsers send it only where they take a Secure cookie.
	return destination == "iframe" || destination == "empty" && v.field("framed") == "true"
}

// openLink takes the token from portal.js. It keeps one that has ended too, since that says where to go back to.
func openLink(v *visit) error {
	token := v.field("token")
	if !isLink(token) || linkHome(token) != v.Home || len(token) > maxCookieText {
		return errNoPage
	}
	v.setCookie(tokenCookie, token)
	return v.redirect(root + "open")
}

// confirmLink tells portal.js whether the browser has kept the cookie.
func confirmLink(v *visit) error {
	if v.token() == "" {
		v.w.WriteHeader(http.StatusPreconditionFailed)
	} else {
		v.w.WriteHeader(http.StatusNoContent)
	}
	return nil
}

// showLink is a link's home. It opens the link, leads into it, or says that it has ended.
func showLink(v *visit) error {
	if v.Portal == nil {
		return errNoPage
	}
	if v.token() == "" {
		return render(v, http.StatusOK, "link_opening", "Webhooks", v.below(v.returnTo(root)))
	}
	switch err := v.identify(v.token()); {
	case client.StatusOf(err) == http.StatusUnauthorized:
		return render(v, http.StatusUnauthorized, "link_ended", "This session has ended", struct{}{})
	case err != nil:
		return err
	}
	return v.redirect(v.Base() + "/")
}
