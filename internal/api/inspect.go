package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/sys/apierror"
)

func (r Routes) status(request *http.Request) (any, error) {
	values, uid := request.URL.Query(), callerOf(request).UID
	query := inspect.StatusQuery{
		Directories: values.Get("directories"), Line: eviction.Signal(values.Get("line")), Trusted: uid == 0 || int(uid) == os.Geteuid(),
	}
	if !slices.Contains([]string{"", inspect.DirectoriesIfMet, inspect.DirectoriesAlways}, query.Directories) {
		return nil, &apierror.Error{Code: http.StatusBadRequest, Message: fmt.Sprintf("directories must be %s or %s", inspect.DirectoriesIfMet, inspect.DirectoriesAlways)}
	}
	return r.Reporter.Status(request.Context(), query), nil
}

// Inspect is Status with what the query asks for.
func (c Client) Inspect(ctx context.Context, query inspect.StatusQuery) (inspect.Status, error) {
	values := url.Values{"directories": {query.Directories}, "line": {string(query.Line)}}
	return call[inspect.Status](ctx, c, callTimeout, http.MethodGet, "/v1/status?"+values.Encode(), nil)
}
