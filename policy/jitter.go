package policy

import (
	"bytes"
	"encoding/json"
)

// Jitter is the most that chance adds to each wait; it never shortens one. In
// JSON it is a number (Share) or a list of durations (PerWait).
type Jitter struct {
	// Share is from 0 to 1: 0.1 adds up to a tenth of each wait.
	Share float64
	// PerWait has one entry for each wait of the schedule.
	PerWait []Duration
}

// MaxJitter is the most that is added to Schedule[i].
func (p Policy) MaxJitter(i int) Duration {
	if i < len(p.Jitter.PerWait) {
		return p.Jitter.PerWait[i]
	}
	return Duration(float64(p.Schedule[i]) * p.Jitter.Share)
}

// MarshalJSON writes the list if there is one, else the share.
func (j Jitter) MarshalJSON() ([]byte, error) {
	if len(j.PerWait) > 0 {
		return json.Marshal(j.PerWait)
	}
	return json.Marshal(j.Share)
}

// UnmarshalJSON reads a number, a list of durations or null.
func (j *Jitter) UnmarshalJSON(data []byte) error {
	*j = Jitter{}
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		if json.Unmarshal([]byte(scalar(data)), &j.Share) != nil {
			return invalid("jitter", "%s is neither a share, like 0.1, nor a list of durations", excerpt(data))
		}
		return nil
	}
	list, err := readDurations("jitter", data)
	if len(list) > 0 {
		j.PerWait = list
	}
	return err
}
