package console

import (
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hookline/hookline/internal/views"
)

// chart is drawn in a box that is one unit wide for each column and 100 high, with y running down.
type chart struct {
	Title, Figure, Caption string
	// Tone colours the bars or the line.
	Tone string
	// Top and Middle label the vertical axis, From the start of the horizontal one.
	Top, Middle, From string
	Columns           []column
	// Line is an SVG path, drawn in place of bars. Dots marks the end of each of its runs, so that a lone point shows.
	Line, Dots string
}

type column struct {
	Y, Height float64
	Tip       string
}

// measure is what a chart shows of each bucket.
type measure struct {
	value func(views.Bucket) float64
	label func(float64) string
	line  bool
}

func charts(buckets []views.Bucket, from string) []chart {
	var total views.Bucket
	for _, b := range buckets {
		total.Successful, total.Failed = total.Successful+b.Successful, total.Failed+b.Failed
		total.MeanMs, total.MaxMs = total.MeanMs+b.MeanMs*float64(b.Successful+b.Failed), max(total.MaxMs, b.MaxMs)
	}
	attempts := total.Successful + total.Failed
	all := []chart{
		{Title: "Deliveries", Tone: "good", Figure: humanize.Comma(total.Successful), Caption: percent(total.Successful, attempts) + " of attempts"},
		{Title: "Failed attempts", Tone: "bad", Figure: humanize.Comma(total.Failed), Caption: percent(total.Failed, attempts) + " of attempts"},
		{Title: "Mean response time", Tone: "accent", Figure: millis(total.MeanMs / float64(max(attempts, 1))), Caption: "slowest " + millis(total.MaxMs)},
	}
	for i, m := range []measure{
		{value: func(b views.Bucket) float64 { return float64(b.Successful) }, label: humanize.Commaf},
		{value: func(b views.Bucket) float64 { return float64(b.Failed) }, label: humanize.Commaf},
		{value: func(b views.Bucket) float64 { return b.MeanMs }, label: millis, line: true},
	} {
		all[i].From = from
		all[i].plot(buckets, m)
		if attempts == 0 {
			all[i].Figure, all[i].Caption, all[i].Top, all[i].Middle = "–", "no attempts in this period", "", ""
		}
	}
	return all
}

func (c *chart) plot(buckets []views.Bucket, m measure) {
	var peak float64
	for _, b := range buckets {
		peak = max(peak, m.value(b))
	}
	top := roundUp(peak)
	c.Top, c.Middle = m.label(top), m.label(top/2)

	idle := func(i int) bool { return i < 0 || i == len(buckets) || buckets[i].Successful+buckets[i].Failed == 0 }
	for i, b := range buckets {
		value, tip := m.value(b), b.Start.UTC().Format("2 Jan 15:04 UTC: ")
		height := math.Round(1000*value/top) / 10
		switch {
		case idle(i):
			c.Columns = append(c.Columns, column{Tip: tip + "no attempts"})
		case m.line:
			point := fmt.Sprintf("%d.5 %.1f", i, 100-height)
			if idle(i - 1) {
				c.Line += "M" + point
			} else {
				c.Line += "L" + point
			}
			if idle(i + 1) {
				c.Dots += "M" + point + "h0"
			}
			c.Columns = append(c.Columns, column{Tip: tip + m.label(value) + ", slowest " + millis(b.MaxMs)})
		default:
			if value > 0 {
				height = max(height, 1.5) // One failure beside a thousand still shows.
			}
			c.Columns = append(c.Columns, column{100 - height, height, tip + m.label(value)})
		}
	}
}

// roundUp returns a round top for an axis, whose half is a whole number.
func roundUp(peak float64) float64 {
	for unit := 1.0; ; unit *= 10 {
		for _, step := range []float64{2, 4, 6, 10} {
			if step*unit >= peak {
				return step * unit
			}
		}
	}
}

// period is a stretch of time up to now.
type period struct {
	Key, Label   string
	length, step time.Duration
}

var periods = []period{
	{"15m", "15 minutes", 15 * time.Minute, time.Minute},
	{"1h", "hour", time.Hour, time.Minute},
	{"24h", "24 hours", 24 * time.Hour, 30 * time.Minute},
	{"7d", "7 days", 7 * 24 * time.Hour, 3 * time.Hour},
	{"30d", "30 days", 30 * 24 * time.Hour, 12 * time.Hour},
}
