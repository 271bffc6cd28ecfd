package notifier

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/wneessen/go-mail"
)

// The server's answers about one mail. Other mail may still go.
var (
	errRefused = errors.New("the mail was refused")
	errPutOff  = errors.New("the mail server put the mail off")
	// These two are put off until the operator changes a setting.
	errHELO   = fmt.Errorf("%w for the HELO name, which --smtp-helo sets", errPutOff)
	errSender = fmt.Errorf("%w for its sender, which --mail-from sets", errPutOff)
)

// Whom a reply is about, by its enhanced status code or else by its words. The command
// that it answers does not tell: Postfix refuses a HELO name or a sender only at RCPT TO.
var (
	recipientCodes = []string{"5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10", "5.2.1", "5.2.2"}
	senderCodes    = []string{"5.1.7", "5.1.8"}

	recipientWords = regexp.MustCompile(`(?i)recipient address rejected|(no such|unknown) (user|mailbox|recipient)|(user|mailbox|recipient) (unknown|not found)`)
	senderWords    = regexp.MustCompile(`(?i)\bsender (address|verif)`)
	heloWords      = regexp.MustCompile(`(?i)\b(helo|ehlo) `)
)

// judge wraps err in errRefused if it is the recipient that the server will never take, and in
// errPutOff for any other answer about one mail, since time or the operator may mend that.
func judge(err error) error {
	failure, ok := errors.AsType[*mail.SendError](err)
	if !ok || failure.Reason != mail.ErrSMTPRcptTo && failure.Reason != mail.ErrSMTPDataClose {
		return err
	}
	const closing, loginRequired = 421, 530
	switch code, status, text := failure.ErrorCode(), failure.EnhancedStatusCode(), failure.Error(); {
	case code == 0, code == closing, code == loginRequired:
		return err
	case heloWords.MatchString(text):
		return fmt.Errorf("%w: %w", errHELO, err)
	case slices.Contains(senderCodes, status), senderWords.MatchString(text):
		return fmt.Errorf("%w: %w", errSender, err)
	case failure.IsTemp(), strings.HasPrefix(status, "5.7."): // 5.7.x is the server's policy, such as "relaying denied".
	case slices.Contains(recipientCodes, status), recipientWords.MatchString(text):
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	return fmt.Errorf("%w: %w", errPutOff, err)
}
