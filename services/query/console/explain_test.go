package console

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

func TestAFailureIsExplainedByTheLogsOwnPolicy(t *testing.T) {
	sns, err := policy.Preset("sns")
	require.NoError(t, err)
	hook := &events.Webhook{Policy: sns, PolicyRevision: sns.Revision()}
	why := func(revision string, a events.Attempt) string {
		a.Trigger = events.Automatic
		return whyFailed(&a, policyOf(&events.Log{PolicyRevision: revision}, hook))
	}
	require.Contains(t, why(sns.Revision(), events.Attempt{StatusCode: new(404)}), "permanent failure")
	require.Contains(t, why(sns.Revision(), events.Attempt{StatusCode: new(429)}), "worth retrying")
	require.Contains(t, why(sns.Revision(), events.Attempt{FailureReason: new(policy.FailureTimeout)}), "15s")
	require.Contains(t, why("older", events.Attempt{StatusCode: new(301)}), "does not count 301 as success. Redirects")
	require.NotContains(t, why("older", events.Attempt{FailureReason: new(policy.FailureTimeout)}), "15s")
	require.Empty(t, why("older", events.Attempt{StatusCode: new(404), IsSuccessful: true}))
}

func TestAVerdictNamesWhatStandsInTheWay(t *testing.T) {
	log := &events.Log{Status: events.Exhausted}
	require.Empty(t, judge(log, &events.Webhook{Status: events.Active}).Obstacle)
	require.Contains(t, judge(log, &events.Webhook{Status: events.Paused}).Detail, "does not send this log again")
	require.Contains(t, judge(&events.Log{InProgress: true}, &events.Webhook{Status: events.Paused}).Detail, "waits until")
	require.Contains(t, judge(log, &events.Webhook{Status: events.Disabled}).Obstacle, "enable")
	require.Contains(t, judge(log, nil).Obstacle, "deleted")
	require.Contains(t, judge(&events.Log{Discarded: true}, &events.Webhook{}).Obstacle, "discarded")
}
