package publisher

import (
	"net"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// counted is a connection whose goodbye nobody answers.
type counted struct {
	Conn
	socket net.Conn
	open   *atomic.Int32
}

func (counted) Broken() bool { return false }

func (c counted) Close() {
	_, _ = c.socket.Read(make([]byte, 1))
	c.open.Add(-1)
}

type countingPool struct {
	*pool
	open atomic.Int32
}

func (p *countingPool) use(id string) *shared {
	c, isNew := p.take(id)
	if isNew {
		socket, _ := net.Pipe()
		c.link, c.conn = &Link{tcp: socket}, counted{socket: socket, open: &p.open}
		p.open.Add(1)
		close(c.ready)
	}
	return c
}

func (p *countingPool) openAfter(wait time.Duration) int {
	time.Sleep(wait + goodbyeTime)
	synctest.Wait()
	return int(p.open.Load())
}

func TestIdleConnectionsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &countingPool{pool: newPool()}
		busy := p.use("busy")
		for i := range p.limit + 50 {
			p.release(p.use(strconv.Itoa(i)))
		}
		require.Equal(t, p.limit+1, p.openAfter(0))
		require.Equal(t, 1, p.openAfter(idleTime))
		p.close()
		require.Equal(t, 1, p.openAfter(0), "one in use is left to its attempt")
		p.release(busy)
		require.Zero(t, p.openAfter(0))
		require.Empty(t, p.current)
	})
}

func TestAnOldConnectionIsReplacedWithoutCuttingOffItsUsers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &countingPool{pool: newPool()}
		old := p.use("a")
		time.Sleep(maxAge - time.Millisecond)
		require.Same(t, old, p.use("a"))
		time.Sleep(time.Millisecond)
		young := p.use("a")
		require.NotSame(t, old, young)
		p.release(old)
		require.Equal(t, 2, p.openAfter(0))
		p.release(old)
		require.Equal(t, 1, p.openAfter(0))
		p.release(young)
		require.Zero(t, p.openAfter(idleTime))
	})
}
