package ledger

import (
	"bytes"
	"compress/gzip"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hookline/hookline/internal/views"
)

// partRows keeps a part below 128 KiB, even with the longest ids and counts.
const partRows = 1000

// row is the stored form of [views.UsageRow]. A part is a JSON array of them, in gzip.
type row struct {
	Scheme      string    `json:"scheme"`
	Start       time.Time `json:"start"`
	StepSeconds int64     `json:"stepSeconds"`
	Events      int64     `json:"events"`
	Deliveries  int64     `json:"deliveries"`
	Attempts    int64     `json:"attempts"`
	Failed      int64     `json:"failed"`
	Bytes       int64     `json:"bytes"`
}

// packer turns rows into parts.
type packer struct {
	done [][]byte
	open []row
}

func (p *packer) add(r views.UsageRow) error {
	p.open = append(p.open, row{r.SchemeID, r.Start, int64(r.Step / time.Second), r.Events, r.Deliveries, r.Attempts, r.FailedAttempts, r.Bytes})
	if len(p.open) < partRows {
		return nil
	}
	return p.close()
}

// close ends the open part, if there is one.
func (p *packer) close() error {
	if len(p.open) == 0 {
		return nil
	}
	var part bytes.Buffer
	zipped := gzip.NewWriter(&part)
	if err := json.MarshalWrite(zipped, p.open); err != nil {
		return err
	}
	err := zipped.Close()
	p.done, p.open = append(p.done, part.Bytes()), p.open[:0]
	return err
}

func unpack(part []byte) ([]views.UsageRow, error) {
	zipped, err := gzip.NewReader(bytes.NewReader(part))
	if err != nil {
		return nil, err
	}
	var stored []row
	if err := json.UnmarshalRead(zipped, &stored); err != nil {
		return nil, err
	}
	rows := make([]views.UsageRow, len(stored))
	for i, r := range stored {
		rows[i] = views.UsageRow{Step: time.Duration(r.StepSeconds) * time.Second, Usage: views.Usage{
			SchemeID: r.Scheme, Start: r.Start, Events: r.Events, Deliveries: r.Deliveries, Attempts: r.Attempts, FailedAttempts: r.Failed, Bytes: r.Bytes,
		}}
	}
	return rows, nil
}
