package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
)

// newProgress returns a bar on standard error, or a spinner if total is
// negative. It shows only on a terminal, and Close wipes it.
func newProgress(label string, total int64, options ...progressbar.Option) progress {
	if total == 0 {
		total = -1 // The bar refuses every step towards zero.
	}
	return progress{progressbar.NewOptions64(total, append(options,
		progressbar.OptionSetDescription(label),
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(isTerminal(os.Stderr)),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetWidth(30),
		progressbar.OptionShowCount(),
		progressbar.OptionClearOnFinish(),
	)...)}
}

// newByteProgress counts the bytes that are written to it.
func newByteProgress(label string, total int64) progress {
	return newProgress(label, total, progressbar.OptionShowBytes(true))
}

// progress drops the bar's errors, which must not fail the work that it shows.
type progress struct{ bar *progressbar.ProgressBar }

func (p progress) Add(n int)   { _ = p.bar.Add(n) }
func (p progress) Set(n int64) { _ = p.bar.Set64(n) }
func (p progress) Close()      { _ = p.bar.Finish() }

func (p progress) Write(data []byte) (int, error) {
	p.Add(len(data))
	return len(data), nil
}
