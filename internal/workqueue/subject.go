package workqueue

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
)

// Backlog is a kind of subject that a webhook's deliveries wait in.
type Backlog int

// The backlogs. They are apart so that none waits behind another.
const (
	// First holds first attempts, in the record's order.
	First Backlog = iota
	// Retry holds deliveries that have had their turn once: retries that are due, and attempts that a crash cut off.
	Retry
	// Manual holds manual retries.
	Manual
	// Sleeping stands for the sleeping subjects, which can be drained like a backlog after [Partition.WakeAll].
	Sleeping
)

var backlogNames = [...]string{First: "first", Retry: "retry", Manual: "manual"}

const sleepPrefix = "sleep-"

// subject is what the queue knows of one. Its fields are under the queue's lock.
type subject struct {
	key     registry.WebhookKey
	name    string
	backlog Backlog
	// timer is nil for a backlog.
	timer *timer

	// live counts the messages that are not finished, and writing those among them that are not stored yet.
	live, writing int
	// What is still to be drained lies past read, up to last.
	read, last uint64
	// wakes counts the calls of [Partition.WakeAll].
	wakes int
}

func (sub *subject) unread() bool { return sub.read < sub.last }

// subjectsOf matches all subjects of a partition.
func subjectsOf(partition int) string { return broker.RetryPrefix + strconv.Itoa(partition) + ".>" }

func subjectPrefix(partition int, kind string) string {
	return broker.RetryPrefix + strconv.Itoa(partition) + "." + kind + "."
}

func nameOf(key registry.WebhookKey, kind string) string {
	return subjectPrefix(PartitionOf(key), kind) + key.Scheme + "." + key.ID.String()
}

// subject returns a webhook's subject of this kind, which is made if it is missing.
func (p *Partition) subject(key registry.WebhookKey, kind string) *subject {
	name := nameOf(key, kind)
	for _, sub := range p.subjects[key] {
		if sub.name == name {
			return sub
		}
	}
	sub := &subject{key: key, name: name, backlog: Backlog(slices.Index(backlogNames[:], kind)), read: p.end, last: p.end}
	if timer, asleep := strings.CutPrefix(kind, sleepPrefix); asleep {
		sub.backlog, sub.timer = Sleeping, p.timer(timer)
	}
	p.subjects[key] = append(p.subjects[key], sub)
	return sub
}

// parse returns nil for a subject that this package does not write.
func (p *Partition) parse(name string) *subject {
	tokens := strings.Split(strings.TrimPrefix(name, broker.RetryPrefix), ".")
	if len(tokens) != 4 || (!slices.Contains(backlogNames[:], tokens[1]) && !strings.HasPrefix(tokens[1], sleepPrefix)) {
		return nil
	}
	id, err := uuid.Parse(tokens[3])
	if err != nil {
		return nil
	}
	return p.subject(registry.WebhookKey{Scheme: tokens[2], ID: id}, tokens[1])
}

func (sub *subject) count(messages int) {
	if sub.live += messages; sub.timer != nil {
		sub.timer.live += messages
	}
}

// tidy forgets a subject that is empty.
func (p *Partition) tidy(sub *subject) {
	if sub.live > 0 || sub.writing > 0 || sub.unread() {
		return
	}
	if p.subjects[sub.key] = slices.DeleteFunc(p.subjects[sub.key], func(other *subject) bool { return other == sub }); len(p.subjects[sub.key]) == 0 {
		delete(p.subjects, sub.key)
	}
}

// Status is what the queue holds for one webhook, by backlog.
type Status struct {
	// Unread is set if [Partition.Drain] has something to read.
	Unread [Sleeping + 1]bool
	// Live counts the messages that are not finished: those unread, those taken, and those on their way in.
	Live [Sleeping + 1]int
	// Writing counts the last of those.
	Writing [Sleeping + 1]int
}

// Status costs one look-up.
func (p *Partition) Status(key registry.WebhookKey) (s Status) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, sub := range p.subjects[key] {
		s.Unread[sub.backlog] = s.Unread[sub.backlog] || sub.unread()
		s.Live[sub.backlog] += sub.live
		s.Writing[sub.backlog] += sub.writing
	}
	return s
}

// Webhooks returns those that the queue holds something for.
func (p *Partition) Webhooks() []registry.WebhookKey {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.subjects))
}

// CountByScheme adds the messages that are not finished to each scheme's count.
func (p *Partition) CountByScheme(counts map[string]int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, subjects := range p.subjects {
		for _, sub := range subjects {
			counts[key.Scheme] += sub.live
		}
	}
}
