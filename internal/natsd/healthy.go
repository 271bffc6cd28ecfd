package natsd

// Healthy is false once JetStream has shut itself down or a stream has failed
// to write, as on a full disk. Neither mends without a restart.
func (s *Server) Healthy() bool {
	return s.server.JetStreamEnabled() && s.server.Healthz(nil).Error == ""
}
