package query

import (
	"bufio"
	"net"
	"net/http"
	"time"

	"github.com/gofiber/fiber/v2"
)

const (
	gzipMedia = "application/gzip"
	// stallTimeout bounds how long a reader that has stopped keeps retention paused.
	stallTimeout = 10 * time.Second
)

func (s *Service) backupRoutes() []route {
	return []route{{
		method: http.MethodPost, path: "/api/Backup", access: adminOnly, handler: writes(s.backup, gzipMedia), patient: true,
		id: "backup", summary: "Download a backup",
		description: "The archive is streamed, and holds the credentials that the server generated. One whose backup failed is not a whole gzip file.",
	}}
}

func (s *Service) backup(c *call) error {
	write, err := s.app.Backup(c.caller)
	if err != nil {
		return err
	}
	ctx, conn := c.ctx, c.http.Context().Conn()
	c.http.Set(fiber.HeaderContentType, gzipMedia)
	c.http.Context().SetBodyStreamWriter(func(body *bufio.Writer) {
		if err := write(ctx, &steadyWriter{conn, body}); err != nil {
			s.cfg.Log.Warn().Err(err).Msg("a backup failed")
			return
		}
		s.cfg.Log.Info().Msg("sent a backup")
	})
	return nil
}

// steadyWriter lets an answer take any time, as long as it keeps moving.
type steadyWriter struct {
	conn net.Conn
	body *bufio.Writer
}

func (w *steadyWriter) Write(data []byte) (int, error) {
	if err := w.conn.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	n, err := w.body.Write(data)
	if err == nil {
		err = w.body.Flush()
	}
	return n, err
}
