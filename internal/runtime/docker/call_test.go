package docker

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
	"github.com/moby/moby/client/pkg/versions"
)

// serve returns a daemon whose socket has the handler, and a function that takes the socket down.
func serve(t *testing.T, handler http.HandlerFunc) (d *daemon, stop func()) {
	t.Helper()
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: handler}
	go func() { _ = server.Serve(listener) }()
	stop = func() { _ = server.Close() }
	t.Cleanup(stop)
	if d, err = newDaemon(socket); err != nil {
		t.Fatal(err)
	}
	return d, stop
}

func TestFailedCallsCanBeToldApart(t *testing.T) {
	d, stop := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/gone"):
			w.WriteHeader(http.StatusNotFound)
		case r.URL.Query().Get("all") != "1":
			http.Error(w, `{"message": "the cause"}`, http.StatusInternalServerError)
		default:
			_, _ = io.WriteString(w, `{"Id": "a", "Other": 1}`)
		}
	})
	var got struct{ ID string }
	if err := d.get(t.Context(), "/x", url.Values{"all": {"1"}}, &got); err != nil || got.ID != "a" {
		t.Errorf("got %+v, %v", got, err)
	}
	if err := d.get(t.Context(), "/gone", nil, &got); !errdefs.IsNotFound(err) || isUnreachable(err) {
		t.Errorf("for what is not there: %v", err)
	}
	if err := d.get(t.Context(), "/x", nil, &got); err == nil || errdefs.IsNotFound(err) || isUnreachable(err) || !strings.Contains(err.Error(), "the cause") {
		t.Errorf("for a failure: %v", err)
	}
	stop()
	if err := d.get(t.Context(), "/x", nil, &got); errdefs.IsNotFound(err) || !isUnreachable(err) {
		t.Errorf("with the daemon down: %v", err)
	}
}

func TestCallsFollowTheDaemonsVersion(t *testing.T) {
	type span struct{ oldest, newest, want string }
	var speaks atomic.Pointer[span]
	var taken atomic.Value
	d, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		s := speaks.Load()
		w.Header().Set("Api-Version", s.newest)
		version, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/v"), "/")
		switch {
		case r.URL.Path == "/_ping":
		case versions.LessThan(version, s.oldest), versions.GreaterThan(version, s.newest),
			r.Method == http.MethodPost && json.NewDecoder(r.Body).Decode(&struct{}{}) != nil:
			w.WriteHeader(http.StatusBadRequest)
		default:
			taken.Store(version)
			_, _ = io.WriteString(w, "{}")
		}
	})
	for name, call := range map[string]func() error{
		"get":    func() error { return d.get(t.Context(), "/info", nil, &struct{}{}) },
		"client": func() error { return d.setRestartPolicy(t.Context(), "web", "no") },
	} {
		for _, s := range []span{{"1.12", "1.41", "1.41"}, {"1.44", "1.53", "1.53"}, {"1.54", "1.999", client.MaxAPIVersion}, {"1.12", "1.41", "1.41"}} {
			speaks.Store(&s)
			if err := call(); err != nil || taken.Load() != s.want {
				t.Errorf("%s, to a daemon of %s to %s: version %v, %v", name, s.oldest, s.newest, taken.Load(), err)
			}
		}
	}
}
