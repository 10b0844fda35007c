package api

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/monitor"
	"github.com/evictd/evictd/internal/sys/apierror"
)

func TestProbesFailApartAndListTheSources(t *testing.T) {
	sources := []monitor.Source{{Name: "memory"}, {Name: "nodefs", Error: "hung\n"}}
	for _, c := range []struct {
		health     inspect.Health
		path, body string
		code       int
	}{
		{inspect.Health{Turning: true}, "/healthz", "ok", 200},
		{inspect.Health{Turning: true}, "/readyz", "the first full reading is not in yet", 503},
		{inspect.Health{Ready: true}, "/healthz", "the loop has stopped turning", 503},
		{inspect.Health{Turning: true, Sources: sources}, "/healthz?verbose", "[+]memory ok\n[-]nodefs failed: \"hung\\n\"\nok", 200},
	} {
		answer := httptest.NewRecorder()
		Routes{Health: func() inspect.Health { return c.health }}.Public().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, c.path, nil))
		if answer.Code != c.code || answer.Body.String() != c.body {
			t.Errorf("%s with %+v: %d %q", c.path, c.health, answer.Code, answer.Body)
		}
	}
}

func TestListenSocketReplacesOnlyADeadSocket(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	first, err := ListenSocket(path)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := ListenSocket(path); err == nil {
		t.Error("a live socket was replaced")
	}
	first.(*net.UnixListener).SetUnlinkOnClose(false)
	first.Close()
	second, err := ListenSocket(path)
	if err != nil {
		t.Fatal(err)
	}
	second.Close()

	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := ListenSocket(path); err == nil {
		t.Error("a file was replaced")
	}
}

func TestIdleClientsCannotShutOthersOut(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	listener, err := ListenSocket(path)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() {
		served <- Serve(ctx, listener, Routes{Reporter: reporter{}}.Control())
	}()

	idle := make([]net.Conn, maxConnections)
	for i := range idle {
		if idle[i], err = net.Dial("unix", path); err != nil {
			t.Fatal(err)
		}
	}
	if status, err := Client(path).Status(ctx, inspect.StatusQuery{}); err != nil || status.Node != "n" {
		t.Errorf("got %+v, %v", status, err)
	}
	// Sooner than the server would give up on its request.
	_ = idle[0].SetDeadline(time.Now().Add(2 * time.Second))
	if answer, err := io.ReadAll(idle[0]); err != nil || !strings.Contains(string(answer), "too many connections") {
		t.Errorf("the oldest connection should be told why and closed: %q, %v", answer, err)
	}
	for _, conn := range idle {
		conn.Close()
	}
	cancel()
	if err := <-served; err != nil {
		t.Error(err)
	}
}

func TestOnlyAMissingVerdictFailsOpen(t *testing.T) {
	for err, want := range map[error]bool{
		nil: false, io.EOF: true, &apierror.Error{Code: 503}: true, &apierror.Error{Code: 400}: false, &apierror.Error{Code: 403}: false, &apierror.Error{Code: 409}: false,
	} {
		if Unavailable(err) != want {
			t.Errorf("Unavailable(%#v) is not %t", err, want)
		}
	}
}

// The server's context ends when the agent stops, while requests still arrive.
func TestAStoppingAgentGivesNoEmptyAnswer(t *testing.T) {
	stopping, stop := context.WithCancel(t.Context())
	stop()
	kept := events.NewBuffer("n", 1)
	kept.Publish(events.Event{Type: events.Condition})
	routes := Routes{Events: kept}
	if answer := ask(stopping, routes, root, "POST /v1/gc", "{}"); answer.Code != http.StatusServiceUnavailable {
		t.Errorf("a collection: %d %q", answer.Code, answer.Body)
	}
	if answer := ask(stopping, routes, root, "GET /v1/events", ""); !strings.Contains(answer.Body.String(), events.Condition) {
		t.Errorf("the events: %d %q", answer.Code, answer.Body)
	}
}

func TestClientWaitsOutAFullBacklog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	raw, _ := listener.SyscallConn()
	_ = raw.Control(func(fd uintptr) { err = syscall.Listen(int(fd), 0) })
	for err == nil {
		var waiting net.Conn
		if waiting, err = net.Dial("unix", path); err == nil {
			defer waiting.Close()
		}
	}
	if !errors.Is(err, syscall.EAGAIN) {
		t.Fatal(err)
	}
	_, err = call[inspect.Status](t.Context(), Client(path), 50*time.Millisecond, http.MethodGet, "/v1/status", nil)
	if late, ok := errors.AsType[net.Error](err); !ok || !late.Timeout() || errors.Is(err, syscall.EAGAIN) {
		t.Errorf("the client gave up before its deadline: %v", err)
	}
}

func TestClientConnectsForAnAnswerThatHasNoDeadline(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	listener, err := ListenSocket(path)
	if err != nil {
		t.Fatal(err)
	}
	routes := Routes{Collect: func(_ context.Context, _ bool, progress func(gc.Item)) []gc.Remainder {
		progress(gc.Item{Name: "old"})
		return []gc.Remainder{{Count: 2}}
	}}
	go func() { _ = Serve(t.Context(), listener, routes.Control()) }()
	var names string
	if left, err := Client(path).Collect(t.Context(), true, func(item gc.Item) { names += item.Name }); err != nil || names != "old" || len(left) != 1 {
		t.Errorf("got %q, %v, %v", names, left, err)
	}
}
