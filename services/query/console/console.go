// Package console is the web console: pages that are rendered on the server.
// docs/console.md describes it for users, and docs/guides/portal.md the same pages as a company's customers get them.
//
// It is a client of the REST API and no more. Every page calls the API with its
// visitor's token, so what may be seen or done, and what is valid, is decided there.
package console

import (
	"net/http"
	"strings"

	"github.com/rs/zerolog"
)

const root = "/console/"

func contentSecurityPolicy(images, ancestors string) string {
	return "default-src 'none'; script-src 'self'; style-src 'self'; img-src " + images + "; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors " + ancestors
}

type console struct {
	api   *http.Client
	links Links
	log   zerolog.Logger
}

// New returns the handler of / and /console. api carries its calls to the REST
// API, whatever host they name. The caller limits the size of bodies.
func New(api http.RoundTripper, links Links, log zerolog.Logger) http.Handler {
	c := &console{api: &http.Client{Transport: api}, links: links, log: log}
	mux := http.NewServeMux()
	mux.Handle("/", http.RedirectHandler(root, http.StatusFound))
	mux.Handle("/console", http.RedirectHandler(root, http.StatusFound))
	mux.Handle("GET /console/static/{name}", http.HandlerFunc(serveStatic))
	mux.Handle("GET /console/accent/{color}", http.HandlerFunc(serveAccent))
	mux.Handle("GET /console/signin", c.open(showSignIn))
	mux.Handle("POST /console/signin", c.open(signIn))
	mux.Handle("POST /console/signout", c.open(signOut))
	mux.Handle("GET /console/{$}", c.open(signedIn(goHome)))
	mux.Handle("GET "+linkPattern+"{$}", c.open(showLink))
	mux.Handle("POST "+linkPattern+"open", c.open(openLink))
	mux.Handle("GET "+linkPattern+"open", c.open(confirmLink))

	const scheme, webhook = "/console/s/{scheme}", "/console/s/{scheme}/webhooks/{id}"
	for pattern, handle := range map[string]handler{
		"/console/":            func(*visit) error { return errNoPage },
		"GET /console/schemes": showSchemes,

		"GET " + scheme + "/{$}":               showOverview,
		"GET " + scheme + "/events":            showEvents,
		"GET " + scheme + "/published":         showPublished,
		"GET " + scheme + "/event":             showEvent,
		"GET " + scheme + "/logs":              showLogs,
		"POST " + scheme + "/logs/retry":       retryLogs,
		"GET " + scheme + "/logs/{id}":         showLog,
		"GET " + scheme + "/logs/{id}/payload": downloadPayload,

		"GET " + scheme + "/usage":   ofOneScheme(notInPortal(showUsage)),
		"GET " + scheme + "/limits":  ofOneScheme(provisioning(showLimits)),
		"POST " + scheme + "/limits": ofOneScheme(updateLimits),
		"POST " + scheme + "/status": ofOneScheme(setSchemeStatus),
		"GET " + scheme + "/erase":   ofOneScheme(notInPortal(managing(showErase))),
		"POST " + scheme + "/erase":  ofOneScheme(notInPortal(erase)),

		"GET " + scheme + "/event-types":         showEventTypes,
		"POST " + scheme + "/event-types/check":  setEventTypeCheck,
		"GET " + scheme + "/event-types/show":    showEventType,
		"POST " + scheme + "/event-types/send":   sendExample,
		"GET " + scheme + "/event-types/new":     provisioning(showNewEventType),
		"POST " + scheme + "/event-types/new":    createEventType,
		"GET " + scheme + "/event-types/edit":    provisioning(showEditEventType),
		"POST " + scheme + "/event-types/edit":   updateEventType,
		"GET " + scheme + "/event-types/delete":  provisioning(confirmEventTypeDeletion),
		"POST " + scheme + "/event-types/delete": deleteEventType,

		"GET " + scheme + "/webhooks":            showWebhooks,
		"GET " + scheme + "/webhooks/new":        managing(showNewWebhook),
		"POST " + scheme + "/webhooks/new":       createWebhook,
		"POST " + scheme + "/webhooks/policy":    withPolicy(previewPolicy),
		"POST " + scheme + "/webhooks/transform": previewTransform,
		"GET " + webhook:                         showWebhook,
		"GET " + webhook + "/contract":           withPolicy(downloadContract),
		"GET " + webhook + "/edit":               managing(showEditWebhook),
		"POST " + webhook + "/edit":              updateWebhook,
		"POST " + webhook + "/status":            setStatus,
		"POST " + webhook + "/test":              testWebhook,
		"GET " + webhook + "/secret":             showSecret,
		"POST " + webhook + "/secret":            rotateSecret,
		"POST " + webhook + "/secret/grace":      endGrace,
		"GET " + webhook + "/recover":            managing(showRecovery),
		"POST " + webhook + "/recover":           recoverLogs,
		"GET " + webhook + "/replay":             managing(showReplay),
		"POST " + webhook + "/replay":            replayEvents,
		"GET " + webhook + "/delete":             managing(confirmDeletion),
		"POST " + webhook + "/delete":            deleteWebhook,
	} {
		mux.Handle(pattern, c.open(signedIn(handle)))
		mux.Handle(strings.Replace(pattern, root, linkPattern, 1), c.open(signedIn(handle)))
	}

	sameOrigin := http.NewCrossOriginProtection()
	sameOrigin.SetDenyHandler(c.open(func(*visit) error {
		return refusal(http.StatusForbidden, "This form was sent from another site, so nothing was done.")
	}))
	return withHeaders(sameOrigin.Handler(mux))
}

func withHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentSecurityPolicy("'self'", "'none'"))
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Referrer-Policy", "same-origin") // no-referrer would blank the Origin of our own forms.
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
