package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"os"
	"syscall"
	"time"

	"github.com/evictd/evictd/internal/sys/peer"
)

const shutdownTimeout = 2 * time.Second

type connKey struct{}

func callerOf(r *http.Request) peer.Caller {
	if c, ok := r.Context().Value(connKey{}).(*conn); ok {
		return c.caller
	}
	return peer.Unknown
}

// Serve answers on the listener until the context ends, and closes it.
func Serve(ctx context.Context, socket net.Listener, mux *http.ServeMux) error {
	server := &http.Server{
		Handler: oneRequestPerSlot(mux), MaxHeaderBytes: 16 << 10, DisableGeneralOptionsHandler: true,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: time.Minute, WriteTimeout: time.Minute, IdleTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
		ConnState: func(accepted net.Conn, state http.ConnState) {
			if c, ok := accepted.(*conn); ok {
				c.active.Store(state == http.StateActive)
			}
		},
		// Its complaints are about clients, and the standard logger could block.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	l := &listener{
		Listener: socket, mux: mux, shared: newSlots(sharedUsers),
		accepted: make(chan net.Conn), failed: make(chan error), open: map[bool][]*conn{}, accounts: map[uint32]*account{},
	}
	stopped := make(chan struct{})
	go l.run(ctx, stopped)
	cancelStop := context.AfterFunc(ctx, func() {
		defer close(stopped)
		deadline, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
		defer cancel()
		if server.Shutdown(deadline) != nil {
			_ = server.Close()
		}
	})
	err := server.Serve(l)
	if cancelStop() {
		close(stopped)
		return errors.Join(err, server.Close())
	}
	<-stopped
	return nil
}

// oneRequestPerSlot ends a user's connection with its first answer, as a second request would
// pass the queues by.
func oneRequestPerSlot(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !callerOf(r).Admin() {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	}
}

// ListenSocket listens at a path, in place of the socket of an agent that has died.
// Under root every user may connect, since each request is judged by its caller.
func ListenSocket(path string) (net.Listener, error) {
	if info, err := os.Lstat(path); err == nil {
		if info.Mode().Type() != fs.ModeSocket {
			return nil, fmt.Errorf("%s exists and is not a socket", path)
		}
		conn, err := net.Dial("unix", path)
		if err == nil {
			_ = conn.Close()
		}
		if !errors.Is(err, syscall.ECONNREFUSED) {
			return nil, fmt.Errorf("another program is listening on %s", path)
		}
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o600)
	if os.Geteuid() == 0 {
		mode = 0o666
	}
	if err := os.Chmod(path, mode); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}
