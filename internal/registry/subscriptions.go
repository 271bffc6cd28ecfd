package registry

import (
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

// subscriptions are one scheme's webhooks, indexed so that matching an event costs
// the depth of its type and its number of channels, and not the number of webhooks.
type subscriptions struct {
	byID webhookSet
	uids uidIndex[uuid.UUID]
	// open holds the webhooks without channels. The others are in both narrowed and byChannel.
	open, narrowed patternIndex
	byChannel      webhookIndex
}

// put replaces the webhook with this id, or removes it if hook is nil.
func (s *subscriptions) put(id uuid.UUID, hook *Webhook) {
	if old, ok := s.byID[id]; ok {
		delete(s.byID, id)
		s.uids.move(id, old.UID, nil)
		s.uids.moveImported(id, old.ImportedID, "")
		s.patternsOf(old).remove(old)
		for _, channel := range old.Channels {
			s.byChannel.remove(channel, old)
		}
	}
	if hook == nil {
		return
	}
	s.byID[id] = hook
	s.uids.move(id, nil, hook.UID)
	s.uids.moveImported(id, "", hook.ImportedID)
	s.patternsOf(hook).add(hook)
	for _, channel := range hook.Channels {
		s.byChannel.add(channel, hook)
	}
}

func (s *subscriptions) patternsOf(w *Webhook) *patternIndex {
	if len(w.Channels) == 0 {
		return &s.open
	}
	return &s.narrowed
}

// find returns the webhooks whose eventTypes cover a type, and that have no channels or one of these.
// They are in no order, and may repeat. narrowed reports whether any webhook with channels wants the type.
func (s *subscriptions) find(eventType string, channels []string) (hooks []*Webhook, narrowed bool) {
	for _, set := range s.open.collect(nil, "", eventType) {
		hooks = slices.AppendSeq(hooks, maps.Values(set))
	}
	if len(s.byChannel) == 0 {
		return hooks, false
	}
	ofType, inChannels := s.narrowed.collect(nil, "", eventType), webhookSets(nil)
	for _, channel := range channels {
		inChannels = inChannels.with(s.byChannel[channel])
	}
	return appendCommon(hooks, ofType, inChannels), len(ofType) > 0
}

type webhookSet map[uuid.UUID]*Webhook

// webhookSets stands for the union of its sets.
type webhookSets []webhookSet

func (sets webhookSets) with(set webhookSet) webhookSets {
	if len(set) == 0 {
		return sets
	}
	return append(sets, set)
}

func (sets webhookSets) size() (n int) {
	for _, set := range sets {
		n += len(set)
	}
	return n
}

// appendCommon appends the webhooks that are in both a and b. It reads through the smaller alone.
func appendCommon(hooks []*Webhook, a, b webhookSets) []*Webhook {
	if a.size() > b.size() {
		a, b = b, a
	}
	for _, set := range a {
		for id, hook := range set {
			if slices.ContainsFunc(b, func(other webhookSet) bool { return other[id] != nil }) {
				hooks = append(hooks, hook)
			}
		}
	}
	return hooks
}

// webhookIndex holds the webhooks under each pattern or channel. It keeps no empty set.
type webhookIndex map[string]webhookSet

// add reports whether name is new.
func (x *webhookIndex) add(name string, w *Webhook) (first bool) {
	if *x == nil {
		*x = webhookIndex{}
	}
	if first = (*x)[name] == nil; first {
		(*x)[name] = webhookSet{}
	}
	(*x)[name][w.ID] = w
	return first
}

// remove reports whether name is gone.
func (x *webhookIndex) remove(name string, w *Webhook) (last bool) {
	delete((*x)[name], w.ID)
	if last = len((*x)[name]) == 0; last {
		delete(*x, name)
	}
	return last
}

// patternIndex finds webhooks by the type of an event.
type patternIndex struct {
	byPattern webhookIndex
	// prefixes counts the patterns that begin with each run of parts, such as "order." and "order.*.".
	prefixes map[string]int
}

func (w *Webhook) patterns() []string {
	if len(w.EventTypes) == 0 {
		return []string{"*"}
	}
	return w.EventTypes
}

func (x *patternIndex) add(w *Webhook) {
	if x.prefixes == nil {
		x.prefixes = map[string]int{}
	}
	for _, pattern := range w.patterns() {
		if x.byPattern.add(pattern, w) {
			x.countPrefixes(pattern, 1)
		}
	}
}

func (x *patternIndex) remove(w *Webhook) {
	for _, pattern := range w.patterns() {
		if x.byPattern.remove(pattern, w) {
			x.countPrefixes(pattern, -1)
		}
	}
}

// countPrefixes follows a pattern that comes (1) or goes (-1).
func (x *patternIndex) countPrefixes(pattern string, change int) {
	for i := range len(pattern) {
		if prefix := pattern[:i+1]; pattern[i] == '.' {
			if x.prefixes[prefix] += change; x.prefixes[prefix] == 0 {
				delete(x.prefixes, prefix)
			}
		}
	}
}

// collect appends the webhooks of each pattern that begins with prefix, and whose other parts cover rest.
func (x *patternIndex) collect(sets webhookSets, prefix, rest string) webhookSets {
	part, below, deeper := strings.Cut(rest, ".")
	if !deeper {
		sets = sets.with(x.byPattern[prefix+part])
	} else if next := prefix + part + "."; x.prefixes[next] > 0 {
		sets = x.collect(sets, next, below)
	}
	if prefix == "" && events.IsOwnEventType(rest) {
		return sets // No * stands for the part "hookline".
	}
	if next := prefix + "*."; deeper && x.prefixes[next] > 0 {
		sets = x.collect(sets, next, below)
	}
	return sets.with(x.byPattern[prefix+"*"])
}
