package agent

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/sys/logging"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, attempt func() error) {
	t.Helper()
	err := attempt()
	for deadline := time.Now().Add(30 * time.Second); err != nil && time.Now().Before(deadline); err = attempt() {
		time.Sleep(5 * time.Millisecond)
	}
	check(t, err)
}

func descriptors(t *testing.T) (targets []string) {
	t.Helper()
	links, err := filepath.Glob("/proc/self/fd/*")
	check(t, err)
	for _, link := range links {
		if target, err := os.Readlink(link); err == nil {
			targets = append(targets, target)
		}
	}
	slices.Sort(targets)
	return targets
}

// harmlessFlags give an agent that only reads: it has directories of its own, no pod,
// and no threshold.
func harmlessFlags(t *testing.T, dir string) *config.Flags {
	t.Helper()
	set := pflag.NewFlagSet("evictd", pflag.ContinueOnError)
	flags := config.AddFlags(set)
	check(t, set.Parse([]string{
		"--state-dir", dir + "/state", "--run-dir", dir + "/run", "--socket", dir + "/sock", "--listen", "127.0.0.1:0",
		"--dry-run", "--log-level", "error",
		"--eviction-hard", "memory.available<0%,nodefs.available<0%,nodefs.inodesFree<0%,imagefs.available<0%,imagefs.inodesFree<0%",
	}))
	return flags
}

// serveAndStop runs an agent through reports and a reload, and ends it with a client
// still connected.
func serveAndStop(t *testing.T, flags *config.Flags, log *logging.Log) {
	t.Helper()
	settings, err := flags.Load()
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reloads, ended := make(chan os.Signal), make(chan error, 1)
	go func() { ended <- Run(ctx, Options{Settings: settings, Reloads: reloads, Load: flags.Load, Log: log}) }()

	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", settings.Socket) }}
	defer transport.CloseIdleConnections()
	for _, path := range []string{"/readyz", "/metrics", "/v1/status", "/stats/summary", "/v1/history"} {
		eventually(t, func() error {
			response, err := (&http.Client{Transport: transport}).Get("http://evictd" + path)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if body := new(bytes.Buffer); response.Write(body) != nil || response.StatusCode != http.StatusOK {
				return fmt.Errorf("GET %s: %s", path, body)
			}
			return nil
		})
	}
	reloads <- os.Interrupt
	cancel()
	check(t, <-ended)
	if _, err := os.Lstat(settings.Socket); err == nil {
		t.Error("the socket is still there")
	}
}

func TestRunReleasesEverything(t *testing.T) {
	t.Setenv("NOTIFY_SOCKET", "")
	flags, log := harmlessFlags(t, t.TempDir()), logging.New("text")
	defer log.Close()
	// A collection would close what has leaked.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	// Go opens its poller when that is first used, and keeps it.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, listener.Close())
	goroutines, open := runtime.NumGoroutine(), descriptors(t)

	// The second agent needs the locks of the first.
	for range 2 {
		serveAndStop(t, flags, log)
		eventually(t, func() error {
			if now := descriptors(t); !slices.Equal(now, open) {
				return fmt.Errorf("the descriptors are %q, and were %q", now, open)
			}
			if now := runtime.NumGoroutine(); now > goroutines {
				var stacks bytes.Buffer
				_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1)
				return fmt.Errorf("%d goroutines, from %d:\n%s", now, goroutines, &stacks)
			}
			return nil
		})
	}
}
