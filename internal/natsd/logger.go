package natsd

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/rs/zerolog"
)

// logger passes nats-server's lines to zerolog. Its notices are start-up
// chatter, so they count as debug.
type logger struct {
	log   zerolog.Logger
	fatal chan error
	// writeFailed is set by a line that says so. The server has no other way to tell of every such failure.
	writeFailed atomic.Bool
}

func (l *logger) Noticef(format string, v ...any) { l.log.Debug().Msgf(format, v...) }
func (l *logger) Debugf(string, ...any)           {}
func (l *logger) Tracef(string, ...any)           {}

func (l *logger) Errorf(format string, v ...any) {
	l.notice(format, v)
	l.log.Error().Msgf(format, v...)
}

func (l *logger) notice(format string, values []any) {
	if strings.Contains(strings.ToLower(format), "critical write error") || slices.ContainsFunc(values, isOutOfRoom) {
		l.writeFailed.Store(true)
	}
}

func isOutOfRoom(value any) bool {
	err, _ := value.(error)
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

func (l *logger) Warnf(format string, v ...any) {
	l.notice(format, v)
	// This one is about configuration files, and the embedded server has none.
	if !strings.HasPrefix(format, "Plaintext passwords") {
		l.log.Warn().Msgf(format, v...)
	}
}

// Fatalf hands the error to Start, where the stock logger would end the process.
func (l *logger) Fatalf(format string, v ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, v...):
	default:
		l.log.Error().Msgf(format, v...)
	}
}
