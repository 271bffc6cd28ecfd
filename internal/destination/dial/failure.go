package dial

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/policy"
)

// Failure explains an attempt that got no answer. The transport's errors name
// the host at most, never the URL's path or query.
func Failure(ctx context.Context, err error, timeout time.Duration) destination.Outcome {
	result := func(reason policy.FailureReason, phrase string, unanswered bool) destination.Outcome {
		outcome := destination.Failed(reason, phrase)
		outcome.Unanswered = unanswered
		return outcome
	}
	if blocked, ok := errors.AsType[*guard.BlockedError](err); ok {
		return result(policy.FailureBlocked, blocked.Error(), false)
	}
	if late, ok := errors.AsType[connectTimeoutError](err); ok {
		return result(policy.FailureConnection, late.Error(), true)
	}
	if proxy, ok := errors.AsType[proxyError](err); ok {
		return result(policy.FailureConnection, proxy.Error(), false)
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return result(policy.FailureDNS, explain(dns), dns.IsTimeout)
	}
	if ctx.Err() != nil {
		return result(policy.FailureTimeout, "no answer within "+policy.Duration(timeout).String(), true)
	}
	_, handshake := errors.AsType[handshakeError](err)
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	op, isOp := errors.AsType[*net.OpError](err)
	switch {
	// Under TLS 1.3 a refused client certificate shows only after the handshake, as a remote error.
	case handshake, certificate, isOp && op.Op == "remote error":
		return result(policy.FailureTLS, err.Error(), false)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return result(policy.FailureConnection, "the receiver closed the connection without an answer", false)
	default:
		return result(policy.FailureConnection, explain(err), false)
	}
}

// explain keeps this machine's addresses and a stranger's bytes out of an error's text.
func explain(err error) string {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return "could not resolve " + dns.Name + ": " + dns.Err
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return explain(op.Err)
	}
	// What is not HTTP gets quoted, and may be the request itself, echoed with its query and headers.
	phrase, _, _ := strings.Cut(err.Error(), ` "`)
	return strings.TrimSuffix(phrase, ":")
}
