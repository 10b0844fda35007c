package api

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/internal/sys/peer"
)

const (
	maxConnections  = 1024
	shutdownTimeout = 2 * time.Second
)

type callerKey struct{}

// callerOf returns who is at the other end. One who cannot be told is nobody's user.
func callerOf(request *http.Request) peer.Caller {
	if caller, ok := request.Context().Value(callerKey{}).(peer.Caller); ok {
		return caller
	}
	return peer.Unknown
}

// Serve answers on the listener until the context ends, and closes it.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler: handler, MaxHeaderBytes: 16 << 10,
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: time.Minute, WriteTimeout: time.Minute, IdleTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, callerKey{}, peer.Of(conn))
		},
		ConnState: new(crowd).track,
		// Its complaints are about clients, and the standard logger could block.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	stopped := make(chan struct{})
	cancelStop := context.AfterFunc(ctx, func() {
		defer close(stopped)
		deadline, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
		defer cancel()
		if server.Shutdown(deadline) != nil {
			_ = server.Close()
		}
	})
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		cancelStop()
		return errors.Join(err, server.Close())
	}
	<-stopped
	return nil
}

// crowd bounds the connections by closing the oldest. Refusing the newest instead
// would let idle clients shut everyone else out.
type crowd struct {
	mu sync.Mutex
	// waiting and active are oldest first.
	waiting, active []net.Conn
}

func (c *crowd) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	same := func(other net.Conn) bool { return other == conn }
	c.waiting, c.active = slices.DeleteFunc(c.waiting, same), slices.DeleteFunc(c.active, same)
	switch state {
	case http.StateNew, http.StateIdle:
		c.waiting = append(c.waiting, conn)
	case http.StateActive:
		c.active = append(c.active, conn)
	default:
	}
	if len(c.waiting)+len(c.active) > maxConnections {
		longer := &c.waiting
		if len(c.active) > len(c.waiting) {
			longer = &c.active
		}
		// Close waits for the connection's reader, which may be waiting for the mutex.
		go func(oldest net.Conn) { _ = oldest.Close() }((*longer)[0])
		*longer = slices.Delete(*longer, 0, 1)
	}
}
