package events_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

func TestSubjectsAreThePublishedOnes(t *testing.T) {
	require.Equal(t, "hookline.publish.acme.order.created", events.PublishSubject("acme", "order.created"))
	require.Equal(t, "hookline.log.acme.delivery.attempted", attempted(0, true, 0).NATSSubject())
	require.Equal(t, "hookline.dead.acme."+webhookID.String(), events.DeadSubject("acme", webhookID))
}

func TestASubjectsSchemeLosesItsCaseAndItsTypeDoesNot(t *testing.T) {
	scheme, eventType, err := events.ParsePublishSubject("hookline.publish.ACME.Order.Created")
	require.NoError(t, err)
	require.Equal(t, []string{"acme", "Order.Created"}, []string{scheme, eventType})

	_, _, err = events.ParsePublishSubject("hookline.publish.~server.a")
	require.ErrorContains(t, err, "the subject names no scheme")
}
