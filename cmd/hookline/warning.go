package main

import "sync"

// warn tells of a likely mistake that does not stop the command.
func warn(format string, args ...any) { note("hookline: warning: "+format, args...) }

// warnOfFilters prints each of the server's warnings once, though every page repeats them.
func warnOfFilters() func(text string) {
	var told sync.Map
	return func(text string) {
		if _, repeated := told.LoadOrStore(text, true); !repeated {
			warn("--filters: %s", text)
		}
	}
}
