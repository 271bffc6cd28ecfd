package console

import (
	"net/http"
	"strings"

	"github.com/hookline/hookline/client"
)

type erasePage struct {
	SubjectID, EventIDs, Error string
	// Done is nil until an erasure has been answered.
	Done *client.ErasureReceipt
}

// CanErase is false for a portal link, which the API refuses, and across schemes.
func (v *visit) CanErase() bool { return v.CanManage() && v.Portal == nil && !v.Across() }

func showErase(v *visit) error {
	return render(v, http.StatusOK, "erase", "Erase", erasePage{EventIDs: v.field("eventIds")})
}

// erase answers with the page itself, so that no address or cookie names the person.
func erase(v *visit) error {
	p := erasePage{SubjectID: v.field("subjectId"), EventIDs: v.field("eventIds")}
	what := client.Erasure{SubjectID: p.SubjectID}
	for line := range strings.Lines(p.EventIDs) {
		if id := strings.TrimSpace(line); id != "" {
			what.EventIDs = append(what.EventIDs, id)
		}
	}
	err := invalid("Tick the box to confirm. Nothing was erased.")
	if v.field("sure") != "" {
		var done client.ErasureReceipt
		if done, err = v.client.Erase(v.ctx, what); err == nil {
			p = erasePage{Done: &done}
		}
	}
	var status int
	status, p.Error = v.outcome(err)
	return render(v, status, "erase", "Erase", p)
}
