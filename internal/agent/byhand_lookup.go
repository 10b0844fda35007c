package agent

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/pod"
)

const (
	// leastPrefix keeps a short name that is mistyped from matching the start of a UID.
	leastPrefix = 4
	// candidatesShown bounds the pods that an error lists.
	candidatesShown = 20
)

// findPod returns the one pod that a query names: by UID, else by NAME, NAMESPACE/NAME
// or the start of a UID. It never guesses between two. The pods have distinct UIDs.
func findPod(query string, among []pod.Ref) (pod.Ref, error) {
	var matches []pod.Ref
	for _, ref := range among {
		switch {
		case query == "":
		case ref.UID == query:
			return ref, nil
		case ref.Name == query, ref.String() == query, len(query) >= leastPrefix && strings.HasPrefix(ref.UID, query):
			matches = append(matches, ref)
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return pod.Ref{}, failure(http.StatusConflict, "%.300q could be any of %d pods; name one by NAMESPACE/NAME or UID:%s", query, len(matches), candidates(matches))
	case len(among) == 0:
		return pod.Ref{}, failure(http.StatusNotFound, "there is no pod %.300q, nor any other", query)
	default:
		return pod.Ref{}, failure(http.StatusNotFound, "there is no pod %.300q; the pods are:%s", query, candidates(among))
	}
}

func candidates(refs []pod.Ref) string {
	var list strings.Builder
	for _, ref := range refs[:min(len(refs), candidatesShown)] {
		fmt.Fprintf(&list, "\n  %q, UID %q", ref.String(), ref.UID)
	}
	if more := len(refs) - candidatesShown; more > 0 {
		fmt.Fprintf(&list, "\n  and %d more", more)
	}
	return list.String()
}

func failure(code int, format string, args ...any) error {
	return &apierror.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}
