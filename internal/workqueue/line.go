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

// Backlog is a kind of line that a webhook's deliveries wait in.
type Backlog int

// The backlogs. They are apart so that none waits behind another.
const (
	// First holds first attempts, in the record's order.
	First Backlog = iota
	// Retry holds deliveries that have had their turn once: retries that are due, and attempts that a crash cut off.
	Retry
	// Manual holds manual retries.
	Manual
	// Sleeping stands for the sleeping lines, which can be drained like a backlog after [Queue.WakeAll].
	Sleeping
)

var backlogNames = [...]string{First: "first", Retry: "retry", Manual: "manual"}

const sleepPrefix = "sleep-"

// line is one subject. Its fields are under the queue's lock.
type line struct {
	key       registry.WebhookKey
	partition int
	subject   string
	backlog   Backlog
	// timer is nil for a backlog.
	timer *timer

	// live counts the messages that are not finished, and writing those among them that are not stored yet.
	live, writing int
	// What is still to be drained lies past read, up to last.
	read, last uint64
	// wakes counts the calls of [Queue.WakeAll].
	wakes int
}

func (l *line) unread() bool { return l.read < l.last }

func subjectPrefix(partition int, name string) string {
	return broker.RetryPrefix + strconv.Itoa(partition) + "." + name + "."
}

func subjectOf(key registry.WebhookKey, name string) string {
	return subjectPrefix(PartitionOf(key), name) + key.Scheme + "." + key.ID.String()
}

// line returns a webhook's line of this name, which is made if it is missing.
func (q *Queue) line(key registry.WebhookKey, name string) *line {
	partition, subject := PartitionOf(key), subjectOf(key, name)
	for _, l := range q.lines[key] {
		if l.subject == subject {
			return l
		}
	}
	l := &line{key: key, partition: partition, subject: subject, backlog: Backlog(slices.Index(backlogNames[:], name)), read: q.end, last: q.end}
	if timer, asleep := strings.CutPrefix(name, sleepPrefix); asleep {
		l.backlog, l.timer = Sleeping, q.timer(partition, timer)
	}
	q.lines[key] = append(q.lines[key], l)
	return l
}

// lineOf returns nil for a subject that this package does not write.
func (q *Queue) lineOf(subject string) *line {
	tokens := strings.Split(strings.TrimPrefix(subject, broker.RetryPrefix), ".")
	if len(tokens) != 4 || (!slices.Contains(backlogNames[:], tokens[1]) && !strings.HasPrefix(tokens[1], sleepPrefix)) {
		return nil
	}
	id, err := uuid.Parse(tokens[3])
	if err != nil {
		return nil
	}
	return q.line(registry.WebhookKey{Scheme: tokens[2], ID: id}, tokens[1])
}

func (l *line) count(messages int) {
	if l.live += messages; l.timer != nil {
		l.timer.live += messages
	}
}

// tidy forgets a line that is empty.
func (q *Queue) tidy(l *line) {
	if l.live > 0 || l.writing > 0 || l.unread() {
		return
	}
	if q.lines[l.key] = slices.DeleteFunc(q.lines[l.key], func(other *line) bool { return other == l }); len(q.lines[l.key]) == 0 {
		delete(q.lines, l.key)
	}
}

// Status is what the queue holds for one webhook, by backlog.
type Status struct {
	// Unread is set if [Queue.Drain] has something to read.
	Unread [Sleeping + 1]bool
	// Live counts the messages that are not finished: those unread, those taken, and those on their way in.
	Live [Sleeping + 1]int
	// Writing counts the last of those.
	Writing [Sleeping + 1]int
}

// Status costs one look-up.
func (q *Queue) Status(key registry.WebhookKey) (s Status) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, l := range q.lines[key] {
		s.Unread[l.backlog] = s.Unread[l.backlog] || l.unread()
		s.Live[l.backlog] += l.live
		s.Writing[l.backlog] += l.writing
	}
	return s
}

// Webhooks returns those that the queue holds something for.
func (q *Queue) Webhooks() []registry.WebhookKey {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Collect(maps.Keys(q.lines))
}
