// Package svix copies event types, applications and endpoints from Svix into Hookline.
//
// It keeps no state between runs. What it has copied carries its old id as importedId, so
// a later run finds it, and brings it in line with the source.
package svix

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/hookline/hookline/client"
)

// Import is one run.
type Import struct {
	From *Source
	To   *client.Client
	// DryRun reads both sides, and changes neither.
	DryRun bool
	// Progress is told how many applications are done, first with none.
	Progress func(done, total int)

	report Report
}

// Report says what a run did, or with DryRun what it would do.
type Report struct {
	EventTypes   Counts `json:"eventTypes"`
	Applications Counts `json:"applications"`
	Endpoints    Counts `json:"endpoints"`
	// Warnings name what was copied without a part of it, and Failures what was not copied.
	Warnings []string `json:"warnings"`
	Failures []string `json:"failures"`
}

// Counts are those of one kind of thing.
type Counts struct {
	Added int `json:"added"`
	// Existing ones were here before the run, and are now as they are at the source.
	Existing int `json:"existing"`
	Failed   int `json:"failed"`
}

// Run goes on past a thing that cannot be copied. After an error, the report covers what came before it.
func (m *Import) Run(ctx context.Context) (Report, error) {
	err := m.copyEventTypes(ctx)
	if err == nil {
		err = m.copyApplications(ctx)
	}
	return m.report, err
}

// unfitError keeps one thing from being copied.
type unfitError string

func (e unfitError) Error() string { return string(e) }

// count notes how the copying of a thing ended. It returns the errors that would stop every other too.
func (m *Import) count(counts *Counts, thing string, existed bool, err error) error {
	refused := slices.Contains([]int{http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge}, client.StatusOf(err))
	switch {
	case refused, errors.As(err, new(unfitError)):
		counts.Failed++
		m.report.Failures = append(m.report.Failures, fmt.Sprintf("%s: %v", thing, err))
	case err != nil:
		return fmt.Errorf("%s: %w", thing, err)
	case existed:
		counts.Existing++
	default:
		counts.Added++
	}
	return nil
}

func (m *Import) warn(thing, format string, args ...any) {
	m.report.Warnings = append(m.report.Warnings, thing+": "+fmt.Sprintf(format, args...))
}

// owned is what applications and endpoints have in common.
type owned struct {
	ID       string            `json:"id"`
	UID      string            `json:"uid"`
	Metadata map[string]string `json:"metadata"`
	// ThrottleRate is the newer name of RateLimit.
	ThrottleRate float64 `json:"throttleRate"`
	RateLimit    float64 `json:"rateLimit"`
}

// metadata is never nil, which would leave an earlier run's in place.
func (o *owned) metadata() map[string]string {
	if o.Metadata == nil {
		return map[string]string{}
	}
	return o.Metadata
}

func (o *owned) pathBelow(parent string) string { return parent + "/" + url.PathEscape(o.ID) }

// known holds the schemes that are here, or one scheme's webhooks.
type known[T any] struct {
	byImportedID map[string]T
	// owners gives the id of what has an id or a uid.
	owners map[string]string
}

func newKnown[T any]() known[T] { return known[T]{map[string]T{}, map[string]string{}} }

func (k known[T]) add(thing T, id, importedID string, uid *string) {
	if k.owners[id] = id; uid != nil {
		k.owners[*uid] = id
	}
	if importedID != "" {
		k.byImportedID[importedID] = thing
	}
}

// checkFree refuses to add what would take a name from something that is here. Its messages would then go to the wrong one.
func (k known[T]) checkFree(o *owned) error {
	if o.ID == "" {
		return unfitError("the source gives it no id")
	}
	for _, name := range []string{o.ID, o.UID} {
		if owner, taken := k.owners[name]; taken {
			return unfitError(fmt.Sprintf("%q already names %s here; give that the importedId %s to make the two one, or remove it", name, owner, o.ID))
		}
	}
	return nil
}
