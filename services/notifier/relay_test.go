package notifier_test

import (
	"os"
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

func TestTheHELONameIsTheGivenOneOrElseTheMachines(t *testing.T) {
	machine, err := os.Hostname()
	require.NoError(t, err)
	for given, want := range map[string]string{"": machine, "hooks.sender.example": "hooks.sender.example", "[192.0.2.1]": "[192.0.2.1]"} {
		t.Run(given, func(t *testing.T) {
			r := newRig(t, smtptest.Config{StartTLS: true}, 0)
			r.cfg.HELO = given
			r.start()
			r.record(firstFailure(r.hook))
			assert.Equal(t, want, r.smtp.Wait(t, 1)[0].HELO)
		})
	}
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
	for _, name := range []string{"two words", "a.example\r\nRSET", "me@a.example", "[a.example]"} {
		assert.ErrorContains(t, notifier.Config{SMTPURL: r.cfg.SMTPURL, HELO: name}.CheckAddresses(), "the HELO name", name)
	}
	r.cfg.From = "nobody"
	_, err := notifier.New(r.cfg)
	assert.ErrorContains(t, err, `"nobody" is not one e-mail address`)
}

// The replies with an address in angle brackets are those of Postfix 3.7, which gives them all at RCPT TO.
func TestMailIsDroppedOnlyForItsRecipient(t *testing.T) {
	const kept, dropped = "a mail waits", "dropped a mail"
	for _, c := range []struct {
		code             int
		enhanced         smtp.EnhancedCode
		text, fate, hint string
	}{
		{504, smtp.EnhancedCode{5, 5, 2}, "<box>: Helo command rejected: need fully-qualified hostname", kept, "--smtp-helo"},
		{501, smtp.EnhancedCode{5, 5, 2}, "<a?b!>: Helo command rejected: Invalid name", kept, "--smtp-helo"},
		{504, smtp.EnhancedCode{5, 5, 2}, "<hookline@localhost>: Sender address rejected: need fully-qualified address", kept, "--mail-from"},
		{550, smtp.EnhancedCode{5, 1, 0}, "<ghost@shop.example>: Sender address rejected: User unknown in local recipient table", kept, "--mail-from"},
		{553, smtp.EnhancedCode{5, 1, 8}, "that domain does not exist", kept, "--mail-from"},
		{550, smtp.NoEnhancedCode, "not today", kept, ""},
		{450, smtp.EnhancedCode{4, 1, 1}, "no such user yet", kept, ""},
		{550, smtp.EnhancedCode{5, 1, 1}, "<nobody@shop.example>: Recipient address rejected: User unknown in local recipient table", dropped, ""},
		{550, smtp.EnhancedCode{5, 1, 1}, "<sender@shop.example>: Recipient address rejected: User unknown in local recipient table", dropped, ""},
		{504, smtp.EnhancedCode{5, 5, 2}, "<ops@shop>: Recipient address rejected: need fully-qualified address", dropped, ""},
		{501, smtp.EnhancedCode{5, 1, 3}, "Bad recipient address syntax", dropped, ""},
		{550, smtp.NoEnhancedCode, "No such user here", dropped, ""},
	} {
		t.Run(c.text, func(t *testing.T) {
			var mended atomic.Bool
			r := newRig(t, smtptest.Config{Recipient: func(string) error {
				if mended.Load() {
					return nil
				}
				return &smtp.SMTPError{Code: c.code, EnhancedCode: c.enhanced, Message: c.text}
			}}, 0)
			r.start()
			r.record(firstFailure(r.hook))
			r.logged(" mail")
			require.Contains(t, r.log.String(), c.fate)
			assert.Contains(t, r.log.String(), c.hint)
			if c.hint == "" {
				assert.Zero(t, r.failures.Load(), "one recipient's trouble is not the service's")
			} else {
				r.eventually("a failure for each try", func() bool { return r.failures.Load() >= 2 })
			}
			if mended.Store(true); c.fate == kept {
				assert.Equal(t, "ops@shop.example", r.smtp.Wait(t, 1)[0].To)
			}
		})
	}
}
