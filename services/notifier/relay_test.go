package notifier_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/services/notifier"
	"github.com/hookline/hookline/services/notifier/smtptest"
)

func TestMailTravelsOverTLSWhereItCan(t *testing.T) {
	for name, c := range map[string]struct {
		url    string
		server smtptest.Config
	}{
		"plain":               {"smtp://", smtptest.Config{}},
		"STARTTLS":            {" SMTP://", smtptest.Config{StartTLS: true}},
		"TLS":                 {"smtps://", smtptest.Config{ImplicitTLS: true}},
		"STARTTLS with login": {"smtp://me:p%40ss%2F@", smtptest.Config{StartTLS: true, User: "me", Password: "p@ss/"}},
		"TLS with login":      {"smtps://me@shop.example:p@ss@", smtptest.Config{ImplicitTLS: true, User: "me@shop.example", Password: "p@ss"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.server, 0)
			r.cfg.SMTPURL = c.url + r.smtp.Addr
			r.start()
			r.record(firstFailure(r.hook))
			assert.Equal(t, name != "plain", r.smtp.Wait(t, 1)[0].TLS)
		})
	}
}

func TestAnUnsafeOrRefusedConnectionSendsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		url, complaint     string
		server             smtptest.Config
		untrusted, attempt bool
	}{
		"login without TLS":  {url: "smtp://me:CANARY@", complaint: "does not support STARTTLS", server: smtptest.Config{User: "me", Password: "CANARY"}},
		"untrusted STARTTLS": {url: "smtp://", complaint: "certificate", server: smtptest.Config{StartTLS: true}, untrusted: true},
		"untrusted TLS":      {url: "smtps://me:CANARY@", complaint: "certificate", server: smtptest.Config{ImplicitTLS: true}, untrusted: true},
		"missing login":      {url: "smtp://", complaint: "authenticate", server: smtptest.Config{User: "me"}},
		"wrong password":     {url: "smtps://me:CANARY@", complaint: "login with 535", server: smtptest.Config{ImplicitTLS: true, User: "me"}, attempt: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.server, 0)
			if r.cfg.SMTPURL = c.url + r.smtp.Addr; c.untrusted {
				r.cfg.TLS = nil
			}
			stop := r.start()
			r.record(firstFailure(r.hook))
			r.logged(c.complaint)
			stop()
			assert.Empty(t, r.smtp.Mails())
			assert.Equal(t, c.attempt, r.smtp.Logins() > 0)
			assert.NotContains(t, r.log.String(), "CANARY")

			working := smtptest.Start(t, smtptest.Config{})
			r.cfg.SMTPURL = "smtp://" + working.Addr
			r.start()
			working.Wait(t, 1)
		})
	}
}

func TestOneAddressHoldsUpNoOther(t *testing.T) {
	var mended atomic.Bool
	r := newRig(t, smtptest.Config{Recipient: func(address string) error {
		switch {
		case mended.Load():
		case address == "unknown@shop.example":
			return &smtp.SMTPError{Code: 550, EnhancedCode: smtp.EnhancedCode{5, 1, 1}, Message: "no such user"}
		case address == "full@shop.example":
			return &smtp.SMTPError{Code: 452, Message: "mailbox full"}
		case address == "far@shop.example":
			return &smtp.SMTPError{Code: 554, EnhancedCode: smtp.EnhancedCode{5, 7, 1}, Message: "relaying denied"}
		}
		return nil
	}}, time.Hour)
	r.start()
	r.record(firstFailure(r.webhook("unknown@shop.example")), firstFailure(r.webhook("full@shop.example")),
		firstFailure(r.webhook("far@shop.example")), firstFailure(r.hook))
	assert.Equal(t, "ops@shop.example", r.smtp.Wait(t, 1)[0].To)
	r.logged("dropped a mail")

	mended.Store(true)
	r.smtp.Wait(t, 3)
	var got []string
	for _, m := range r.allMail() {
		got = append(got, m.To)
	}
	assert.ElementsMatch(t, []string{"ops@shop.example", "full@shop.example", "far@shop.example"}, got)
}

func TestBadSettingsNameTheCauseAndNoPassword(t *testing.T) {
	r := newRig(t, smtptest.Config{}, 0)
	for url, want := range map[string]string{
		"":                                  "neither smtp://",
		"me:CANARY@mail.example":            "neither smtp://",
		"smtp://me:CANARY@":                 "no host",
		"smtp://me:CANARY%@mail.example":    "not a URL",
		"smtp://me:CANARY/x@mail.example":   "not a URL",
		"smtp://me:12#CANARY@mail.example":  "fragment",
		"smtp://me:CANARY@mail.example:0":   "port",
		"smtp://me:CANARY@a.example:700000": "port",
	} {
		cfg := r.cfg
		cfg.SMTPURL = url
		_, err := notifier.New(cfg)
		require.ErrorContains(t, err, want, url)
		assert.NotContains(t, err.Error(), "CANARY")
	}
	r.cfg.From = "nobody"
	_, err := notifier.New(r.cfg)
	assert.ErrorContains(t, err, `"nobody" is not one e-mail address`)
}
