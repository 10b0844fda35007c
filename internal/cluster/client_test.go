package cluster

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve answers each request with a page or a metav1.Status.
func serve(t *testing.T, answer func(*http.Request) any) *Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		body := answer(r)
		if status, failed := body.(metav1.Status); failed {
			status.Kind, status.APIVersion, status.Status = "Status", "v1", metav1.StatusFailure
			w.WriteHeader(int(status.Code))
			body = status
		}
		_ = json.NewEncoder(w).Encode(body)
	}))
	t.Cleanup(server.Close)
	c, err := NewClient(&rest.Config{Host: server.URL}, PageSize)
	check(t, err)
	return c
}

func page(next string, items any) any {
	return map[string]any{"metadata": metav1.ListMeta{Continue: next}, "items": items}
}

var forbidden = metav1.Status{Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: "it is forbidden"}

// holding serves the items of each resource. The kubelet's events are the resource "kubelet".
func holding(t *testing.T, items map[string]any) *Client {
	return serve(t, func(r *http.Request) any {
		resource := path.Base(r.URL.Path)
		if strings.Contains(r.FormValue("fieldSelector"), "source=kubelet") {
			resource = "kubelet"
		}
		if status, refused := items[resource].(metav1.Status); refused {
			return status
		}
		return page("", items[resource])
	})
}

func TestListOutlivesAnExpiredToken(t *testing.T) {
	nodes := func(next, name string) any {
		return page(next, []corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: name}}})
	}
	expired := func(offer string) any {
		return metav1.Status{Code: http.StatusGone, Reason: metav1.StatusReasonExpired, ListMeta: metav1.ListMeta{Continue: offer}}
	}
	for name, c := range map[string]struct {
		answers []any
		want    string
	}{
		"another is offered": {[]any{nodes("1", "a"), expired("2"), nodes("", "b")}, `["" "1" "2"] [a b] false`},
		"none is offered":    {[]any{nodes("1", "a"), expired(""), nodes("3", "a"), nodes("", "b")}, `["" "1" "" "3"] [a b] false`},
		"it always expires":  {[]any{nodes("1", "a"), expired(""), nodes("1", "a"), expired("1"), nodes("1", "a"), expired("")}, `["" "1" "" "1" "" "1"] [] true`},
	} {
		tokens := make(chan string, len(c.answers))
		client := serve(t, func(r *http.Request) any {
			tokens <- r.FormValue("continue")
			return c.answers[len(tokens)-1]
		})
		names, err := list(t.Context(), client, query{resource: "nodes"}, readNodes, func(n *corev1.Node) (string, bool) { return n.Name, true })
		var asked []string
		for len(tokens) > 0 {
			asked = append(asked, <-tokens)
		}
		if got := fmt.Sprintf("%q %v %v", asked, names, err != nil); got != c.want {
			t.Errorf("if %s: got %s, want %s: %v", name, got, c.want, err)
		}
	}
}
