package contract_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
)

func TestAPolledContractPromisesNothingOfRequests(t *testing.T) {
	terms := contract.Terms{Policy: policy.Default(), Destination: contract.Poll, RateLimit: 5, MaxConcurrency: 8}
	terms.Policy.DisableAfter = policy.DisableAfter{ConsecutiveFailures: 3, Action: policy.DisableWebhook}
	patient := contract.New(terms).Markdown()
	require.Contains(t, patient, "A message waits until you acknowledge it")
	require.Contains(t, patient, "Failures never disable or delete the webhook")
	require.NotContains(t, patient, "exhausted")

	terms.Policy.Window = policy.Duration(72 * time.Hour)
	expiring := contract.New(terms).Markdown()
	require.Contains(t, expiring, "Acknowledge each message within 3 days")
	require.Contains(t, expiring, "| timeout | retry | No retry is scheduled, so the delivery ends as `exhausted`. |")
	require.Contains(t, expiring, "3 failed attempts in a row")

	for _, page := range []string{patient, expiring} {
		require.Contains(t, page, "`GET /api/Webhook/{id}/Poll`")
		for _, untrue := range []string{"webhook-id", "webhook-signature", "2xx", "410", "Retry-After", "slot", "Jitter", "status code"} {
			require.NotContains(t, page, untrue)
		}
	}
}
