package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/hookline/hookline/client"
)

type eraseCmd struct {
	SubjectID string   `aliases:"subject" placeholder:"ID" help:"Erase the events that were published with this subjectId. Letter case counts."`
	EventID   []string `sep:"none" placeholder:"ID" help:"Erase the event with this id. Repeat it for up to 1,000."`
	consent
	remote
}

func (*eraseCmd) Help() string {
	return `Their payloads and the receivers' answers go for good, and deliveries that wait are cancelled.
The logs stay, and later events are not affected. It is safe to repeat.

Examples:

  hookline erase --subject-id customer-4711 --scheme acme
  hookline erase --event-id order-1042 --event-id order-1043 --yes`
}

func (c *eraseCmd) Run(ctx context.Context) error {
	what := fmt.Sprintf("every event about %q", c.SubjectID)
	if (strings.TrimSpace(c.SubjectID) == "") == (len(c.EventID) == 0) {
		return usagef("say what to erase, with either --subject-id or --event-id")
	} else if len(c.EventID) > 0 {
		what = plural(len(c.EventID), "event")
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	if err := c.ask(ctx, "Erase the payloads and answers of %s for good?", what); err != nil {
		return err
	}
	done, err := api.Erase(ctx, client.Erasure{SubjectID: c.SubjectID, EventIDs: c.EventID})
	switch {
	case err != nil:
		return err
	case done.Events == 0:
		return report(c.JSON, done, "No event matches. Check the scheme and the id's letter case; retention may also have removed them.")
	}
	return report(c.JSON, done, "Erased %s and %s. %s", plural(done.Events, "event"), plural(done.Logs, "log"), done.Remains)
}
