package api

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/inspect"
)

func (r Routes) healthz(req request) (any, error) {
	health := r.Health()
	return probe(req, health, health.Turning, "the loop has stopped turning"), nil
}

func (r Routes) readyz(req request) (any, error) {
	health := r.Health()
	return probe(req, health, health.Ready, cmp.Or(health.Misplaced, "the first full reading is not in yet")), nil
}

func probe(req request, health inspect.Health, passes bool, failure string) stream {
	return func(w http.ResponseWriter, _ func(any) error) {
		verdict := "ok"
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		if !passes {
			verdict = failure
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		if req.URL.Query().Has("verbose") {
			for _, source := range health.Sources {
				if source.Error == "" {
					_, _ = fmt.Fprintf(w, "[+]%s ok\n", source.Name)
				} else {
					_, _ = fmt.Fprintf(w, "[-]%s failed: %q\n", source.Name, source.Error)
				}
			}
		}
		_, _ = fmt.Fprint(w, verdict)
	}
}

func (r Routes) metrics(req request) (any, error) {
	return stream(func(w http.ResponseWriter, _ func(any) error) { r.Metrics.ServeHTTP(w, req.Request) }), nil
}

func (r Routes) summary(req request) (any, error) { return r.Reporter.Summary(req.Context()), nil }

func (r Routes) status(req request) (any, error) {
	values := req.URL.Query()
	query := inspect.StatusQuery{Directories: values.Get("directories"), Line: eviction.Signal(values.Get("line")), Trusted: req.caller.Admin()}
	if !slices.Contains([]string{"", inspect.DirectoriesIfMet, inspect.DirectoriesAlways}, query.Directories) {
		return nil, badRequest("directories must be %s or %s", inspect.DirectoriesIfMet, inspect.DirectoriesAlways)
	}
	return r.Reporter.Status(req.Context(), query), nil
}

func (r Routes) explain(req request) (any, error) {
	query := req.URL.Query().Get("pod")
	if len(query) > maxPodQuery {
		return nil, badRequest("the pod's name is over %d bytes", maxPodQuery)
	}
	return r.Reporter.Explain(req.Context(), query)
}

// history encodes one record at a time, so that an unread answer holds only one.
func (r Routes) history(req request) (any, error) {
	values, records := req.URL.Query(), r.Reporter.History()
	offset, err := strconv.Atoi(cmp.Or(values.Get("offset"), "0"))
	if err != nil || offset < 0 {
		return nil, badRequest("offset: it must be a number of records, from 0")
	}
	records = records[min(offset, len(records)):]
	if values.Has("limit") {
		limit, err := strconv.Atoi(values.Get("limit"))
		if err != nil || limit < 1 {
			return nil, badRequest("limit: it must be a number of records, from 1")
		}
		records = records[:min(limit, len(records))]
	}
	return stream(func(w http.ResponseWriter, encode func(any) error) {
		_, _ = io.WriteString(w, "[") // A failure shows at the next record.
		for i, record := range records {
			if i > 0 {
				_, _ = io.WriteString(w, ",")
			}
			if encode(record) != nil {
				return
			}
		}
		_, _ = io.WriteString(w, "]\n")
	}), nil
}
