package dispatcher

import (
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/workqueue"
)

// fewSleeping is how many of a webhook's retries an erasure wakes, to end those that it covers. With more, each ends when it is due.
const fewSleeping = 1000

// prepare comes before an attempt. It returns the payload if that is sealed and not gone, once this copy knows of all erasures.
func (r *run) prepare(j *job) (content *payload.Content, err error) {
	ctx, sealed := j.partition.working, j.Request.Sealed
	if sealed == nil && !r.Broker.Shared() {
		return nil, nil //nolint:nilnil // There is nothing to ask for.
	}
	err = broker.Insist(ctx, r.Log, "prepare an attempt", func() error {
		if sealed != nil && !r.erased(j.Delivery) {
			if content, err = r.Payloads.Read(ctx, payload.Ref{Scheme: j.Scheme, Sealed: *sealed}); err != nil {
				return err
			}
		}
		return r.Registry.SyncErasures(ctx)
	})
	return content, err
}

func (r *run) erased(d *delivery.Delivery) bool {
	return d.Request.ErasedDate != nil || r.Registry.ErasedDate(d.Scheme, d.Request.EventID, d.Request.SubjectHash, payload.Accepted(d.LogID)) != nil
}

// opened returns a delivery as it is sent. The job keeps only the reference, for its dead letter.
func opened(d *delivery.Delivery, content *payload.Content) *delivery.Delivery {
	if content == nil {
		return d
	}
	sent, request := *d, *d.Request
	sent.Request, request.Payload = &request, content.Body(request.Payload)
	return &sent
}

// wakeErased lets a scheme's sleeping retries see an erasure. Those of an ordered webhook must, since they hold up the rest.
func (r *run) wakeErased(scheme string) {
	for _, hook := range r.Registry.Webhooks(scheme) {
		r.locked(func() {
			key := hook.Key()
			p := r.partitions[workqueue.PartitionOf(key)]
			if p == nil {
				return
			}
			if sleeping := p.Status(key).Live[workqueue.Sleeping]; sleeping > 0 && (sleeping <= fewSleeping || hook.Ordered) {
				p.WakeAll(key)
				r.reconsider(p.webhook(key))
			}
		})
	}
}
