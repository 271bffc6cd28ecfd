package dispatcher

// Counts alone would let a few slow webhooks with large payloads fill the
// memory. These bound the bytes of held messages; each takes about twice its size.
const (
	// laneBytes is what one lane may hold, and tightLaneBytes the same while memory is tight.
	laneBytes      = 16 << 20
	tightLaneBytes = 1 << 20
	// tightBytes, held by all jobs together, make memory tight.
	tightBytes = 64 << 20
)

func (r *run) memoryIsTight() bool { return r.heldBytes.Load() > tightBytes }

// weigh counts a job's message in, with 1, or out, with -1.
func (j *job) weigh(sign int64) {
	size := int64(len(j.data))
	j.run.heldBytes.Add(sign * size)
	if j.lane != nil {
		j.lane.heldBytes.Add(sign * size)
	}
}

// affordable is how many more messages like its latest ones the lane may hold.
// An empty lane may always take one, so no webhook waits for another's memory.
func (l *lane) affordable() int {
	limit, held := int64(laneBytes), l.heldBytes.Load()
	if l.endpoint.run.memoryIsTight() {
		limit = tightLaneBytes
	}
	if l.messageBytes == 0 {
		return 1
	}
	room := int((limit - held) / l.messageBytes)
	if held == 0 {
		return max(room, 1)
	}
	return room
}
