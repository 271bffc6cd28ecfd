package console

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/google/uuid"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

// retryOutcome counts what became of the logs that a visitor asked to retry.
type retryOutcome struct {
	sent, open, refused int
	failure             error
}

// retryLogs takes each log as its scheme, a slash and its id.
func retryLogs(v *visit) error {
	byScheme := map[string]uuid.UUIDs{}
	for _, value := range v.r.PostForm["log"] {
		scheme, text, _ := strings.Cut(value, "/")
		id, err := uuid.Parse(text)
		if err != nil {
			return refusal(http.StatusBadRequest, "%.80q does not name a log.", value)
		}
		byScheme[scheme] = append(byScheme[scheme], id)
	}
	var done retryOutcome
	for _, scheme := range slices.Sorted(maps.Keys(byScheme)) {
		done.failure = cmp.Or(v.retry(v.client.WithScheme(scheme), byScheme[scheme], &done), done.failure)
	}
	tone, text := done.words(v)
	v.tell(tone, "%s", text)
	return v.redirect(v.returnTo(v.Base() + "/logs"))
}

// retry sends those of one scheme's logs that can be sent, and that are not being sent already:
// the page that was submitted may be older than a retry from another tab.
func (v *visit) retry(api *client.Client, ids uuid.UUIDs, done *retryOutcome) error {
	drop := func(unwanted ...uuid.UUID) int {
		before := len(ids)
		ids = slices.DeleteFunc(ids, func(id uuid.UUID) bool { return slices.Contains(unwanted, id) })
		return before - len(ids)
	}
	for some := range slices.Chunk(ids.Strings(), logsPerPage) {
		for log, err := range api.Logs(v.ctx, client.Query{Filters: hasOpenRetry + "id==" + strings.Join(some, "|")}) {
			if err != nil {
				return err
			}
			done.open += drop(log.ID)
		}
	}
	for len(ids) > 0 {
		asked := events.Now()
		count, err := api.Retry(v.ctx, ids...)
		if err == nil {
			done.sent += count
			v.awaitChange(api, ids[len(ids)-1], asked)
			return nil
		}
		// The API sends all or nothing, and names those at fault.
		problem, named := errors.AsType[*client.Problem](err)
		if !named {
			return err
		}
		refused := drop(slices.Concat(problem.RefusedLogs, problem.MissingLogs)...)
		if done.refused += refused; refused == 0 {
			return err
		}
	}
	return nil
}

// awaitChange gives the views a moment to show a retry, so that the next page does not offer it again.
func (v *visit) awaitChange(api *client.Client, id uuid.UUID, since time.Time) {
	unchanged := client.Query{Filters: "id==" + id.String() + ",updatedDate<" + since.Format(time.RFC3339Nano)}
	for pause := 5 * time.Millisecond; pause < time.Second/2; pause *= 2 {
		time.Sleep(pause)
		if found, err := api.ListLogs(v.ctx, unchanged); err != nil || len(found.Items) == 0 {
			return
		}
	}
}

func (o retryOutcome) words(v *visit) (tone, text string) {
	var sentences []string
	add := func(newTone, format string, count int) {
		if count > 0 {
			tone, sentences = newTone, append(sentences, fmt.Sprintf(format, english.Plural(count, "log", "")))
		}
	}
	add("good", "Sending %s again.", o.sent)
	add("warn", "Left out %s whose manual retry is already under way.", o.open)
	add("warn", "Left out %s that cannot be sent: the webhook is deleted or disabled, or the log is discarded or gone.", o.refused)
	switch {
	case o.failure != nil && o.sent > 0:
		tone, sentences = "bad", append(sentences, "The rest failed: "+v.explain(o.failure).Detail)
	case o.failure != nil:
		tone, sentences = "bad", append(sentences, "The retry failed: "+v.explain(o.failure).Detail)
	case sentences == nil:
		return "warn", "Select the logs to retry first."
	}
	return tone, strings.Join(sentences, " ")
}
