package natsd

import (
	"fmt"
	"strings"

	"github.com/rs/zerolog"
)

// logger passes nats-server's lines to zerolog. Its notices are start-up
// chatter, so they count as debug.
type logger struct {
	log   zerolog.Logger
	fatal chan error
}

func (l *logger) Noticef(format string, v ...any) { l.log.Debug().Msgf(format, v...) }
func (l *logger) Errorf(format string, v ...any)  { l.log.Error().Msgf(format, v...) }
func (l *logger) Debugf(string, ...any)           {}
func (l *logger) Tracef(string, ...any)           {}

func (l *logger) Warnf(format string, v ...any) {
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
