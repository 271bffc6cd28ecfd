package oauth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/destination/httpsender"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
)

const (
	// maxAnswer bounds a token endpoint's answer, and so a token.
	maxAnswer = 64 << 10
	// failed begins the reason phrase of each failure.
	failed = "the token endpoint failed: "
)

var errNoAnswer = errors.New("no answer")

// fetch returns a token, or nil and the attempt's outcome.
func (s *Sender) fetch(ctx context.Context, hook *registry.Webhook, rules *policy.Policy) (*oauth2.Token, destination.Outcome) {
	ctx, cancel := context.WithTimeout(ctx, rules.Timeout.Std())
	defer cancel()
	via := &transport{web: s.web, hook: hook, rules: rules, userAgent: s.userAgent}
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{
		Transport: via, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	client := hook.OAuth2Client()
	// The library's own choice of style would ask twice after any failure, and report only the second.
	config := clientcredentials.Config{
		TokenURL: client.TokenURL, ClientID: client.ClientID, ClientSecret: client.ClientSecret, Scopes: client.Scopes, AuthStyle: oauth2.AuthStyleInHeader,
	}
	if client.Audience != "" {
		config.EndpointParams = url.Values{"audience": {client.Audience}}
	}
	token, err := config.Token(ctx)
	if mayWantForm(err) {
		config.AuthStyle = oauth2.AuthStyleInParams
		token, err = config.Token(ctx)
	}
	if err != nil || !httpguts.ValidHeaderFieldValue(token.AccessToken) {
		return nil, explain(hook, via.last, err)
	}
	return token, destination.Outcome{}
}

// mayWantForm reports a refusal that an endpoint gives if it takes credentials in the form alone, and not as Basic.
func mayWantForm(err error) bool {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	return ok && refusal.ErrorCode != "invalid_scope" && slices.Contains([]int{
		http.StatusOK, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusUnprocessableEntity,
	}, refusal.Response.StatusCode)
}

// explain keeps nothing of the body of a 2xx, which may hold a token.
func explain(hook *registry.Webhook, last destination.Outcome, err error) destination.Outcome {
	reason, phrase, body := policy.FailureToken, fmt.Sprintf("it answered %d %s", last.StatusCode, last.ReasonPhrase), last.Response
	switch refusal, refused := errors.AsType[*oauth2.RetrieveError](err); {
	case last.Failure == policy.FailureBlocked:
		reason, phrase = last.Failure, last.ReasonPhrase
	case last.StatusCode == 0:
		phrase = last.ReasonPhrase
	case last.StatusCode/100 == 3:
		phrase += ", and redirects are not followed"
	case refused && refusal.ErrorCode != "":
		phrase += ": " + strings.TrimSuffix(refusal.ErrorCode+": "+refusal.ErrorDescription, ": ")
	case !refused:
		phrase += " without a valid access_token"
	}
	outcome := destination.Failed(reason, hook.Scrub(failed+phrase))
	if outcome.Unanswered = last.Unanswered; last.StatusCode/100 != 2 {
		outcome.Response = destination.Text(hook.Scrub(body), httpsender.MaxResponse)
	}
	return outcome
}

// transport makes the library's requests as deliveries are made: past the guard, through the proxy, and under the webhook's TLS.
type transport struct {
	web       Web
	hook      *registry.Webhook
	rules     *policy.Policy
	userAgent string
	// last is what came of the latest request.
	last destination.Outcome
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	defer r.Body.Close()
	form, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	header := r.Header.Clone()
	header.Set("Accept", "application/json")
	header.Set("User-Agent", t.userAgent)
	t.last = t.web.Send(r.Context(), httpsender.Request{
		URL: r.URL, Header: header, Body: string(form), Own: t.hook, Keep: maxAnswer,
		Timeout: t.rules.Timeout.Std(), ConnectTimeout: t.rules.ConnectTimeout.Std(),
	})
	if t.last.StatusCode == 0 {
		return nil, errNoAnswer
	}
	// By the body itself, since the library takes JSON that is labelled text/plain for a form.
	body, contentType := strings.TrimSpace(strings.TrimPrefix(t.last.Response, "\uFEFF")), "application/x-www-form-urlencoded"
	if strings.HasPrefix(body, "{") {
		contentType = "application/json"
	}
	return &http.Response{StatusCode: t.last.StatusCode, Header: http.Header{"Content-Type": {contentType}}, Body: io.NopCloser(strings.NewReader(body))}, nil
}
