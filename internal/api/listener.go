package api

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/internal/sys/resident"
)

const (
	// maxConnections is for admins, and maxUserConnections for all other users together. A
	// connection that waits costs about 10 KiB.
	maxConnections     = 1024
	maxUserConnections = 640
	maxTCPConnections  = 128
	// queueTimeout is below callTimeout, so that the client learns why.
	queueTimeout = 20 * time.Second
	// failTimeout bounds the write of an error, which the accepting goroutine may be making.
	failTimeout = 100 * time.Millisecond
	// The heap is trimmed if trimBurst connections of users have closed within trimInterval.
	trimBurst    = 16
	trimInterval = 2 * time.Second
)

var (
	errStopping = apierror.New(http.StatusServiceUnavailable, "the agent is stopping")
	errTooMany  = apierror.New(http.StatusServiceUnavailable, "too many connections or unfinished requests; try again when some have ended")
)

// listener passes admins' connections to the server at once, and others' as slots come free.
type listener struct {
	net.Listener
	mux      *http.ServeMux
	shared   slots
	accepted chan net.Conn
	failed   chan error
	closed   atomic.Int64

	// All connections peek into one buffer.
	peeking sync.Mutex
	head    [maxHeaderBytes]byte

	mu sync.Mutex
	// open is oldest first, and divided by whether the caller is an admin.
	open     map[bool][]*conn
	accounts map[uint32]*account
}

// account is what one user holds.
type account struct {
	slots       slots
	connections int
}

type conn struct {
	net.Conn
	listener *listener
	caller   peer.Caller
	account  *account
	// release gives up the slots, or the wait for them.
	release context.CancelFunc
	// active means that the server is at work on a request.
	active atomic.Bool
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.accepted:
		return c, nil
	case err := <-l.failed:
		return nil, err
	}
}

// run accepts connections until the server is done. The server decides which errors end it.
func (l *listener) run(ctx context.Context, done <-chan struct{}) {
	for {
		socket, err := l.Listener.Accept()
		if err != nil {
			select {
			case l.failed <- err:
				continue
			case <-done:
				return
			}
		}
		ctx, release := context.WithCancel(ctx)
		c := &conn{Conn: socket, listener: l, caller: peer.Of(socket), release: release}
		if surplus := l.add(c); surplus != nil {
			surplus.fail(errTooMany)
		}
		go func() {
			if err := l.serve(ctx, c); err != nil {
				c.fail(err)
			}
		}()
	}
}

// add returns the connection to close if there are now too many: the oldest of the user who has
// most, and an inactive one if there is any. Turning away the newest would let idle clients shut
// everyone else out.
func (l *listener) add(c *conn) (surplus *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.accounts[c.caller.UID] == nil {
		l.accounts[c.caller.UID] = &account{slots: newSlots(1)}
	}
	c.account = l.accounts[c.caller.UID]
	c.account.connections++
	others := l.open[c.caller.Admin()]
	l.open[c.caller.Admin()] = append(others, c)
	limit := maxUserConnections
	if c.caller.Admin() {
		limit = maxConnections
	} else if c.caller == peer.Unknown {
		limit = maxTCPConnections
	}
	if len(others) < limit {
		return nil
	}
	surplus = slices.MaxFunc(others, func(a, b *conn) int { return a.account.connections - b.account.connections })
	if i := slices.IndexFunc(others, func(o *conn) bool { return o.account == surplus.account && !o.active.Load() }); i >= 0 {
		return others[i]
	}
	return surplus
}

// serve hands a connection to the server, and holds its slots until it is released.
func (l *listener) serve(ctx context.Context, c *conn) error {
	if socket, ok := c.Conn.(syscall.Conn); ok && !c.caller.Admin() {
		_ = c.SetReadDeadline(time.Now().Add(headerTimeout)) // It fails only once closed.
		q, err := l.await(socket)
		if err != nil {
			return err
		}
		timeout := time.After(queueTimeout)
		for _, semaphore := range []chan struct{}{c.account.slots[q], l.shared[q]} {
			select {
			case semaphore <- struct{}{}:
				defer func() { <-semaphore }()
			case <-timeout:
				return errTooMany
			case <-ctx.Done():
				return errStopping
			}
		}
	}
	select {
	case l.accepted <- c:
		<-ctx.Done()
		return nil
	case <-ctx.Done():
		return errStopping
	}
}

// fail closes the connection, and says why unless another answer may be under way.
func (c *conn) fail(err error) {
	if code := apierror.Code(err); !c.active.Load() && c.SetWriteDeadline(time.Now().Add(failTimeout)) == nil {
		_, _ = fmt.Fprintf(c, "HTTP/1.1 %d %s\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n{\"error\":%q}\n", code, http.StatusText(code), err)
	}
	_ = c.Close()
}

func (c *conn) Close() error {
	defer c.release()
	c.listener.remove(c)
	return c.Conn.Close()
}

func (l *listener) remove(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	admin := c.caller.Admin()
	i := slices.Index(l.open[admin], c)
	if i < 0 {
		return
	}
	l.open[admin] = slices.Delete(l.open[admin], i, i+1)
	if c.account.connections--; c.account.connections == 0 {
		delete(l.accounts, c.caller.UID)
	}
	if !admin && l.closed.Add(1) == 1 {
		time.AfterFunc(trimInterval, func() {
			if l.closed.Swap(0) >= trimBurst {
				resident.Trim()
			}
		})
	}
}
