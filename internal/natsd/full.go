package natsd

import (
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/hookline/hookline/events"
)

const (
	refusedSubjects = "hookline.refused.>"
	// refusal is JetStream's own error for a lack of resources, with a cause.
	refusal = `{"error":{"code":503,"err_code":10023,"description":"Hookline's disk is full; publish again once there is room"}}`
)

// Failed is true once a write has failed, as on a full disk. JetStream then
// stores nothing more in that stream until [Server.Restart].
func (s *Server) Failed() bool {
	now := s.current.Load()
	return now.log.writeFailed.Load() || !now.JetStreamEnabled()
}

// Healthy also asks each stream, which costs more than [Server.Failed].
func (s *Server) Healthy() bool { return !s.Failed() && s.current.Load().Healthz(nil).Error == "" }

// Restart recovers the store as after a crash, on the same port. Clients
// reconnect by themselves. After an error it can be called again.
func (s *Server) Restart() error {
	s.Stop()
	return s.start()
}

// RefuseEvents answers every publisher with an error, or stops doing so. It
// writes nothing, so it works on a full disk. It must not run beside [Server.Restart].
func (s *Server) RefuseEvents(refuse bool) error {
	s.refusing = refuse
	return divert(s.current.Load().services, refuse)
}

func divert(account *server.Account, refuse bool) error {
	if !refuse {
		account.RemoveMapping(events.PublishPrefix + ">")
		return nil
	}
	return account.AddMapping(events.PublishPrefix+">", refusedSubjects)
}

// AnswerRefused gives the publishers that are refused their answer, for as long as conn is open.
func AnswerRefused(conn *nats.Conn) error {
	_, err := conn.Subscribe(refusedSubjects, func(m *nats.Msg) {
		_ = m.Respond([]byte(refusal)) // A core publisher asks for none.
	})
	return err
}
