package cli

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const forgedEvent = `{"metadata": {"namespace": %[1]q}, "reason": "Evicted", "message": "\u001b[2J\nforged", "lastTimestamp": "2026-12-25T12:00:00Z",
	"source": {"component": "evictd", "host": "\u001b]0;"}, "involvedObject": {"kind": "Pod", "namespace": %[1]q, "name": "web"}}`

// askCluster runs the plugin against a server that has one Event wherever it is asked. The user of the
// context "tenant" may read only in a namespace, and the context "shop" names one.
func askCluster(t *testing.T, words string) (string, error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		namespace, item := "all", ""
		if _, rest, named := strings.Cut(r.URL.Path, "/namespaces/"); named {
			namespace, _, _ = strings.Cut(rest, "/")
		} else if strings.HasPrefix(r.URL.Path, "/tenant/") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		if strings.HasSuffix(r.URL.Path, "/events") {
			item = fmt.Sprintf(forgedEvent, namespace)
		}
		_, _ = fmt.Fprintf(w, `{"items": [%s]}`, item)
	}))
	defer server.Close()
	kubeconfig := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(kubeconfig, fmt.Appendf(nil, `{"current-context": "admin",
		"clusters": [{"name": "a", "cluster": {"server": "%[1]s"}}, {"name": "t", "cluster": {"server": "%[1]s/tenant"}}],
		"contexts": [{"name": "admin", "context": {"cluster": "a"}}, {"name": "tenant", "context": {"cluster": "t"}},
			{"name": "shop", "context": {"cluster": "a", "namespace": "shop"}}]}`, server.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", kubeconfig)
	var out strings.Builder
	cmd := newPluginCommand()
	cmd.SetOut(&out)
	cmd.SetArgs(strings.Fields(words))
	err := cmd.Execute()
	return out.String(), err
}

func TestClusterReadsTheRightNamespaceAndPrintsText(t *testing.T) {
	for words, want := range map[string]string{
		"history": "all/web", "cluster history": "all/web", "history -n ci": "ci/web", "-n default history": "default/web",
		"history --context shop": "shop/web", "history --context shop -A": "all/web", "history --context tenant": "default/web",
		"explain ci/web -A": "ci/web", "explain pod/web -n ci": "ci/web", "explain web -o json": `"namespace": "all"`,
		"history --node other -o json": "[]", "history --summary -o json": `"evicted": 1`, "nodes -o json": "[]",
	} {
		if got, err := askCluster(t, words); err != nil || !strings.Contains(got, want) || strings.Contains(got, "\x1b") || strings.Contains(got, "\nforged") {
			t.Errorf("%q gives %q, want %q: %v", words, got, want, err)
		}
	}
}

func TestClusterTellsBadUsageFromFailure(t *testing.T) {
	for words, usage := range map[string]bool{
		"wrong": true, "explain": true, "explain Web,x=y": true, "explain a/web -n b": true, "history -n a/b": true, "nodes -l =!": true,
		"nodes --context wrong": true, "nodes --kubeconfig /nonexistent": true, "nodes --chunk-size 0": true, "--eviction-hard=x": true,
		"explain other": false, "nodes --context tenant": false, "history --context tenant -A": false, "check": false,
	} {
		_, err := askCluster(t, words)
		if _, is := errors.AsType[usageError](err); err == nil || is != usage {
			t.Errorf("%q gives %#v", words, err)
		}
	}
}
