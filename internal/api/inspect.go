package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/dirtree"
)

// The values of a [StatusQuery].
const (
	DirectoriesIfMet  = "met"
	DirectoriesAlways = "all"
	NearestSignal     = "nearest"
)

// StatusQuery is the query of GET /v1/status, which asks for more than the usual.
type StatusQuery struct {
	// Directories says on which filesystems to look for what belongs to no pod.
	Directories string
	// Line is a signal to rank the pods for, or NearestSignal. It marks a caller that
	// keeps asking, for whom the disks are measured seldom.
	Line eviction.Signal
	// Trusted is set by the server, for a caller who may see the names of directories.
	Trusted bool
}

// Unowned is what is in use on one filesystem and belongs to no pod.
type Unowned struct {
	Mount    string            `json:"mount"`
	Resource eviction.Resource `json:"resource"`
	// Amount is null while a pod's usage is unknown.
	Amount      *int64         `json:"amount"`
	Directories []dirtree.Heap `json:"directories"`
	Measured    time.Time      `json:"measured,omitzero"`
	// Partial says why Directories may be missing some.
	Partial string `json:"partial,omitempty"`
	// Withheld means that the caller may not see the directories.
	Withheld bool `json:"withheld,omitempty"`
}

// Line is the order in which the pods would go for a signal.
type Line struct {
	Signal  eviction.Signal `json:"signal"`
	Ranking []eviction.Rank `json:"ranking"`
}

// Folded returns one signal for each stock. The first on a device has the thresholds of
// the others too.
func (s Status) Folded() (folded []Signal) {
	for _, signal := range s.Signals {
		i := slices.IndexFunc(folded, func(first Signal) bool {
			return first.Device != "" && first.Device == signal.Device && first.Signal.Resource() == signal.Signal.Resource()
		})
		if i < 0 {
			folded = append(folded, signal)
		} else {
			folded[i].Thresholds = slices.Concat(folded[i].Thresholds, signal.Thresholds)
		}
	}
	return folded
}

// Met reports whether any of the signal's thresholds is.
func (s Signal) Met() bool {
	return slices.ContainsFunc(s.Thresholds, func(t Threshold) bool { return t.Met })
}

func (r Routes) status(request *http.Request) (any, error) {
	values, uid := request.URL.Query(), callerOf(request).UID
	query := StatusQuery{
		Directories: values.Get("directories"), Line: eviction.Signal(values.Get("line")), Trusted: uid == 0 || int(uid) == os.Geteuid(),
	}
	if !slices.Contains([]string{"", DirectoriesIfMet, DirectoriesAlways}, query.Directories) {
		return nil, &Error{http.StatusBadRequest, fmt.Sprintf("directories must be %s or %s", DirectoriesIfMet, DirectoriesAlways)}
	}
	return r.Reporter.Status(request.Context(), query), nil
}

// Inspect is Status with what the query asks for.
func (c Client) Inspect(ctx context.Context, query StatusQuery) (Status, error) {
	values := url.Values{"directories": {query.Directories}, "line": {string(query.Line)}}
	return call[Status](ctx, c, callTimeout, http.MethodGet, "/v1/status?"+values.Encode(), nil)
}
