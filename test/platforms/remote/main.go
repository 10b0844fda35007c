// Command remote lets the tests of the platforms, which run outside the guest, act within it.
// It runs the script in the body of POST /run, and passes /v1/ on to the agent's socket.
package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
)

func main() {
	// It asks nobody for credentials, so it must never listen on a real machine.
	if cmdline, _ := os.ReadFile("/proc/cmdline"); !slices.Contains(strings.Fields(string(cmdline)), "evictd_guest") {
		log.Fatal("remote runs only in the guest: use make test-platforms")
	}
	agent := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "evictd"})
	agent.Transport = &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", "/run/evictd/evictd.sock")
	}}
	agent.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
	http.Handle("GET /v1/", agent)
	http.HandleFunc("POST /run", run)
	log.Fatal(http.ListenAndServe("10.0.2.15:80", nil))
}

// run answers with the script's standard output, or if it fails with both of its streams.
func run(w http.ResponseWriter, request *http.Request) {
	script, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	var stderr bytes.Buffer
	command := exec.CommandContext(request.Context(), "bash", "-euo", "pipefail", "-c", string(script))
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		http.Error(w, fmt.Sprintf("%v\n%s%s", err, stdout, &stderr), http.StatusInternalServerError)
		return
	}
	_, _ = w.Write(stdout) // The test reports a broken connection.
}
