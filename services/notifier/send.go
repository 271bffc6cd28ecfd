package notifier

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/payload"
)

const (
	// lookInterval is how late a digest can be.
	lookInterval = 250 * time.Millisecond
	// Pauses after a failure double from minPause to maxPause.
	minPause = 250 * time.Millisecond
	maxPause = 30 * time.Second
	// registryLag is how long a webhook may be unknown to this copy before it counts as deleted.
	registryLag = time.Minute
	// patience is how long a server may put off one mail: as long as mail servers wait for each other.
	patience = 5 * 24 * time.Hour
)

var errUnknownWebhook = errors.New("the webhook is unknown")

func longer(pause time.Duration) time.Duration { return min(max(2*pause, minPause), maxPause) }

// send empties the outboxes as they fall due.
func (n *Notifier) send(ctx context.Context, p *post) error {
	ticker := time.NewTicker(lookInterval)
	defer ticker.Stop()
	var pause time.Duration
	for ctx.Err() == nil {
		if err := n.sendDue(ctx, p); err != nil && ctx.Err() == nil {
			pause = longer(pause)
			broker.CountFailure(ctx)
			n.cfg.Log.Warn().Err(err).Msgf("could not send mail; it is kept, and tried again in %s", pause)
			_ = broker.Sleep(ctx, pause) // The loop's condition sees the end of ctx.
			continue
		}
		pause = 0
		select {
		case <-ctx.Done():
		case <-p.arrived:
		case <-ticker.C:
		}
	}
	return ctx.Err()
}

// sendDue sends all that is due over one connection. It returns the first error that is not about one mail.
func (n *Notifier) sendDue(ctx context.Context, p *post) error {
	s := &session{relay: n.relay}
	defer s.close()
	for due := p.due(time.Now()); len(due) > 0; due = p.due(time.Now()) {
		for _, t := range due {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := n.sendNext(ctx, p, s, t); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *Notifier) sendNext(ctx context.Context, p *post, s *session, t topic) error {
	if err := n.cfg.Registry.SyncErasures(ctx); err != nil {
		return err
	}
	d, ok := p.take(t)
	if !ok {
		return nil
	}
	hook, err := n.addressee(t, d)
	switch {
	case err != nil && time.Since(d.Last) < registryLag:
		p.putOff(t, time.Now())
		return nil
	case err != nil || hook.Email == nil:
		p.settle(t, time.Time{})
		return nil //nolint:nilerr // The webhook is gone, and so is its reader.
	}

	log := n.cfg.Log.With().Str("scheme", t.Scheme).Stringer("webhook", t.WebhookID).Str("kind", string(t.Kind)).Int("count", d.Count).Logger()
	msg, err := compose(n.from, letter{topic: t, digest: n.withoutErased(t.Scheme, d), Webhook: hook, Interval: n.cfg.Interval})
	if err != nil {
		err = errors.Join(errRefused, err)
	} else {
		err = s.send(ctx, msg)
	}
	if errors.Is(err, errHELO) || errors.Is(err, errSender) {
		broker.CountFailure(ctx) // Again within maxPause, for as long as the mail is kept.
	}
	switch {
	case err == nil:
		log.Info().Msg("sent a mail")
		p.settle(t, time.Now())
	case errors.Is(err, errRefused), errors.Is(err, errPutOff) && time.Since(d.Last) > patience:
		log.Error().Err(err).Msg("dropped a mail")
		p.settle(t, time.Now())
	case errors.Is(err, errPutOff):
		log.Warn().Err(err).Msg("a mail waits")
		p.putOff(t, time.Now())
	default:
		p.putOff(t, time.Now())
		return err
	}
	return nil
}

// addressee returns the webhook as it stands now, so that waiting mail follows a change of address.
func (n *Notifier) addressee(t topic, d digest) (*events.Webhook, error) {
	if d.Gone != nil {
		return &events.Webhook{URL: d.Gone.URL, Email: d.Gone.Email}, nil
	}
	hook, ok := n.cfg.Registry.Webhook(t.Scheme, t.WebhookID)
	if !ok {
		return nil, errUnknownWebhook
	}
	return &hook.Webhook, nil
}

// withoutErased takes a receiver's own reason phrase out of the notices whose events were erased while the mail waited.
func (n *Notifier) withoutErased(scheme string, d digest) digest {
	d.Notices = slices.Clone(d.Notices)
	for i, notice := range d.Notices {
		log, err := uuid.Parse(notice.LogID)
		if err == nil && n.cfg.Registry.ErasedDate(scheme, notice.EventID, "", payload.Accepted(log)) != nil {
			d.Notices[i].Reason = delivery.StandardPhrase(notice.StatusCode, notice.Reason)
		}
	}
	return d
}
