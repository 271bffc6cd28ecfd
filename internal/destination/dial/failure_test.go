package dial

import (
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/policy"
)

func TestAFailedLookupNamesTheHostAndNotTheResolver(t *testing.T) {
	err := &net.OpError{Op: "dial", Err: &net.DNSError{Name: "shop.example", Err: "no such host", Server: "192.0.2.53:53"}}
	require.Equal(t, destination.Outcome{Outcome: policy.Outcome{Failure: policy.FailureDNS}, ReasonPhrase: "could not resolve shop.example: no such host"},
		Failure(t.Context(), err, time.Second))
}
