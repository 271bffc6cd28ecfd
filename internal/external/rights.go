package external

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/roles"
)

const (
	inboxPrefix = "_HOOKLINE"
	// userInfo answers any user with its own permissions.
	userInfo = "$SYS.REQ.USER.INFO"
)

// Denied returns the error to stop with if NATS has reported a missing right, and otherwise nil.
func Denied(err error) error {
	if !errors.Is(err, nats.ErrPermissionViolation) {
		return nil
	}
	return fmt.Errorf("the NATS user lacks a right: %w", err)
}

// needed returns one subject of each kind that the services use.
func needed() (publish, subscribe []string) {
	subscribe = []string{inboxPrefix + ".x.x", broker.PaceSubject, broker.LoadPrefix + "x", broker.PollPrefix + "x.x", roles.YieldPrefix + roles.Dispatcher}
	publish = []string{
		events.PublishPrefix + "x.x", events.LogPrefix + "x.x.x", events.DeadPrefix + "x.x", broker.RetryPrefix + "x.x.x", broker.ProgressPrefix + "x",
		broker.PaceSubject, broker.LoadPrefix + "x", roles.YieldPrefix + roles.Dispatcher, "$JS.API.INFO",
		"$JS.API.CONSUMER.NAMES." + broker.RetryStream, "$JS.API.STREAM.MSG.DELETE." + broker.RetryStream, "$JS.API.STREAM.PURGE.KV_" + broker.LeaseBucket,
		"$JS.API.STREAM.PURGE." + broker.ProgressStream, "$JS.API.STREAM.MSG.GET." + broker.ProgressStream,
		broker.PayloadPrefix + "x", "$JS.API.STREAM.MSG.DELETE." + events.PayloadStream, broker.PollPrefix + "x.x",
	}
	for _, bucket := range []string{broker.ConfigBucket, broker.StateBucket, broker.LeaseBucket} {
		publish = append(publish, "$KV."+bucket+".x", "$JS.API.STREAM.MSG.GET.KV_"+bucket, "$JS.API.CONSUMER.INFO.KV_"+bucket+".x")
	}
	for _, stream := range []string{events.EventsStream, events.LogStream, events.DeadStream, broker.RetryStream, events.PayloadStream} {
		for _, form := range []string{
			"STREAM.INFO.%s", "STREAM.UPDATE.%s", "STREAM.PURGE.%s", "STREAM.MSG.GET.%s",
			"CONSUMER.CREATE.%s.x", "CONSUMER.INFO.%s.x", "CONSUMER.DELETE.%s.x", "CONSUMER.MSG.NEXT.%s.x",
		} {
			publish = append(publish, "$JS.API."+fmt.Sprintf(form, stream))
		}
	}
	return append(publish, "$JS.ACK."+broker.RetryStream+".x.1.1.1.1.1"), subscribe
}

// checkRights asks rather than tries, because a purge cannot be tried.
func (s *Survey) checkRights(ctx context.Context, conn *nats.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var answer struct {
		Data *server.UserInfo `json:"data"`
	}
	if reply, err := conn.RequestWithContext(ctx, userInfo, nil); err != nil || json.Unmarshal(reply.Data, &answer) != nil || answer.Data == nil {
		s.Warnings = append(s.Warnings, "could not list the NATS user's rights, so a missing one is named only when it is needed; let the user publish to "+userInfo)
		return nil
	}
	rights := answer.Data.Permissions
	if rights == nil {
		return nil
	}
	publish, subscribe := needed()
	missing := append(forbidden("publish to ", rights.Publish, publish), forbidden("subscribe to ", rights.Subscribe, subscribe)...)
	if len(missing) > 0 {
		return fmt.Errorf("the NATS user lacks rights; it may not %s (x stands for any name)", strings.Join(missing, ", "))
	}
	return nil
}

func forbidden(verb string, rights *server.SubjectPermission, subjects []string) (missing []string) {
	if rights == nil {
		return nil
	}
	for _, subject := range subjects {
		covers := func(pattern string) bool { return server.SubjectsCollide(pattern, subject) }
		if (rights.Allow != nil && !slices.ContainsFunc(rights.Allow, covers)) || slices.ContainsFunc(rights.Deny, covers) {
			missing = append(missing, verb+subject)
		}
	}
	return missing
}
