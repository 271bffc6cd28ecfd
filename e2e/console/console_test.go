package console_test

import (
	"net/http"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

// TestJourneys shares one server and one browser. Each journey has its own scheme and cookies.
func TestJourneys(t *testing.T) {
	browser, server := startBrowser(t), harness.Start(t)
	for name, journey := range map[string]func(*testing.T, *tab, *harness.Client){
		"sign in and out":                 signInAndOut,
		"a reader sees its scheme alone":  readOnlyPortal,
		"switch scheme":                   switchScheme,
		"find why, and retry":             findWhyAndRetry,
		"follow, filter and retry logs":   followFilterAndRetry,
		"see where a redirect points":     seeWhereARedirectPoints,
		"page through logs":               pageThroughLogs,
		"find an event without a log":     func(t *testing.T, b *tab, c *harness.Client) { findUndelivered(t, b, c, server) },
		"a selection survives Back":       selectionSurvivesBack,
		"a selection drops what has left": selectionDropsWhatHasLeft,
		"keys send nothing":               keysSendNothing,
		"filters agree after Back":        filtersAgreeAfterBack,
		"a retry shows until its outcome": aRetryShowsUntilItsOutcome,
		"a dropped retry is not shown":    aDroppedRetryIsNotShown,
		"one bad log stops no retry":      oneBadLogStopsNoBulkRetry,
		"resend to a disabled webhook":    resendToADisabledWebhook,
		"pause and recover explain":       pauseAndRecoverExplainThemselves,
		"search finds what is read":       searchFindsWhatIsRead,
		"find among many webhooks":        findAmongManyWebhooks,
		"figures keep to their scheme":    func(t *testing.T, b *tab, c *harness.Client) { figuresKeepToTheirScheme(t, b, c, server.NewScheme(t)) },
		"a page says what is gone":        aPageSaysWhatIsGone,
		"line breaks are not escapes":     lineBreaks,
		"a phone cuts nothing":            phoneCutsNothing,
		"a webhook's life":                webhookLife,
		"an edit keeps secrets":           editKeepsSecrets,
		"reach another kind of receiver":  reachAnotherKindOfReceiver,
		"edit beside another":             editBesideAnother,
		"read a policy back":              readAPolicyBack,
		"the policy's table is true":      compareThePolicyTable,
		"download the contract":           downloadTheContract,
		"rotate a secret":                 rotateASecret,
		"add under all schemes":           addUnderAllSchemes,
		"seal a scheme, and erase":        sealAndErase,
		"recover a range":                 recoverRange,
		"strangers' text stays text":      strangersText,
		"another site's form":             crossSiteForm,
		"dark, and on a phone":            darkAndPhone,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			journey(t, openTab(browser, t, server.URL()), server.NewScheme(t))
		})
	}
}

type token struct{ ID, Token string }

func newToken(c *harness.Client, scopes ...string) (made token) {
	c.Must(http.StatusCreated, "POST", "/api/Token", object{"name": "support", "scopes": scopes}, &made)
	return made
}

func manager(c *harness.Client) string { return newToken(c, "read", "manage").Token }

func base(c *harness.Client) string { return "/console/s/" + c.Scheme }

// once is a webhook whose first failure is its last.
func once() object { return object{"policy": object{"schedule": []string{}}} }
