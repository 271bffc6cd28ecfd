package httpsender

import (
	"net"
	"os"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// idleLink is a connection on the test's clock, whose receiver says nothing.
type idleLink struct {
	net.Conn
	// ended is closed by the receiver, and closed by the pool.
	ended, closed chan struct{}
}

func (l idleLink) Read([]byte) (int, error) {
	if isDone(l.ended) {
		return 0, net.ErrClosed
	}
	return 0, os.ErrDeadlineExceeded
}

func (l idleLink) Close() error {
	close(l.closed)
	return nil
}

func isDone(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func keep(p *pool, o origin) idleLink {
	link := idleLink{ended: make(chan struct{}), closed: make(chan struct{})}
	p.begin(o)
	p.release(o, &conn{Conn: link, expires: expiry(time.Now(), time.Now(), "")})
	return link
}

func TestHowLongAnIdleConnectionIsKept(t *testing.T) {
	shop, other := origin{scheme: "https", host: "shop.example"}, origin{scheme: "https", host: "other.example"}
	for name, c := range map[string]struct {
		then func(*pool, idleLink)
		want time.Duration
	}{
		"alone":                       {func(*pool, idleLink) {}, 15 * time.Minute},
		"beside a newer one":          {func(p *pool, _ idleLink) { keep(p, shop) }, time.Minute},
		"while a request waits":       {func(p *pool, _ idleLink) { p.begin(shop) }, 2 * time.Second},
		"while another host's waits":  {func(p *pool, _ idleLink) { p.begin(other) }, 15 * time.Minute},
		"once the receiver closes it": {func(_ *pool, l idleLink) { close(l.ended) }, 2 * time.Second},
		"when the sender is closed":   {func(p *pool, _ idleLink) { p.close() }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p, began := newPool(), time.Now()
				link := keep(p, shop)
				c.then(p, link)
				<-link.closed
				require.Equal(t, c.want, time.Since(began))
			})
		})
	}
}

func TestAFullPoolStillServesSomeOfTheHostsThatTakeTurns(t *testing.T) {
	const limit, hosts = 200, 250
	p := newPool()
	p.limit = limit
	var links []idleLink
	found := 0
	for i := range 2 * hosts {
		o := origin{scheme: "https", host: strconv.Itoa(i % hosts)}
		p.begin(o)
		c := p.take(o)
		if p.release(o, c); c != nil {
			found++
		} else {
			links = append(links, keep(p, o))
		}
	}
	open := 0
	for _, link := range links {
		if !isDone(link.closed) {
			open++
		}
	}
	require.Equal(t, limit, open)
	require.Greater(t, found, hosts/4)
	p.close()
	require.Empty(t, p.hosts)
}

func TestAHostIsTrustedWithKeptConnectionsAgainAfterAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, shop := newPool(), origin{scheme: "https", host: "shop.example"}
		p.stopReusing(shop)
		time.Sleep(time.Hour - time.Second)
		require.False(t, p.begin(shop))
		time.Sleep(2 * time.Second)
		require.True(t, p.begin(shop))
	})
}

func TestAConnectionExpiresBeforeTheReceiversOwnLimit(t *testing.T) {
	now := time.Now()
	for header, want := range map[string]time.Duration{
		"timeout=5, max=100":   4 * time.Second,
		"max=100, Timeout = 5": 4 * time.Second,
		"timeout=1":            500 * time.Millisecond,
		"timeout=0":            0,
		"timeout=3600":         10 * time.Minute,
		"timeout=99999999999":  10 * time.Minute,
		"timeout=-1":           10 * time.Minute,
		"max=5":                10 * time.Minute,
	} {
		require.Equal(t, want, expiry(now.Add(-5*time.Minute), now, header).Sub(now), header)
	}
}
