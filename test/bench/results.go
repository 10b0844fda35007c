package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/evictd/evictd/test/contest"
)

const resultsVersion = 1

// results is the file of raw results. A part that runs again replaces its outcome.
type results struct {
	Version int
	Parts   map[string]*outcome
}

type outcome struct {
	mu sync.Mutex

	Began   time.Time
	Seconds float64
	Machine string
	Sizes   sizes
	// Failures is keyed by job.
	Failures map[string]string    `json:",omitempty"`
	Series   map[string][]race    `json:",omitempty"`
	Figures  map[string][]float64 `json:",omitempty"`
}

func newOutcome(s sizes) *outcome {
	return &outcome{
		Began: time.Now(), Machine: contest.DescribeMachine(), Sizes: s,
		Failures: map[string]string{}, Series: map[string][]race{}, Figures: map[string][]float64{},
	}
}

func (o *outcome) addFailure(job, message string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.Failures[job] += message
}

func (o *outcome) addRace(series string, r race) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.Series[series] = append(o.Series[series], r)
}

func (o *outcome) addFigure(name string, value float64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.Figures[name] = append(o.Figures[name], value)
}

// fault says what makes the run fail. A missed target does not, nor a race that is lost for want of a processor.
func (o *outcome) fault(part string) (err error) {
	for _, job := range slices.Sorted(maps.Keys(o.Failures)) {
		err = errors.Join(err, fmt.Errorf("%s failed", job))
	}
	for name, races := range o.Series {
		if lost, killed := losses(races); strings.Contains(name, evictd) && !strings.Contains(name, asChartsPod) && lost+killed > 0 {
			err = errors.Join(err, fmt.Errorf("%s: %s: %d lost, %d bystanders killed", part, name, lost, killed))
		}
	}
	return err
}

// series returns the races of those names, whichever part ran them.
func (r *results) series(names ...string) (races []race) {
	for _, o := range r.Parts {
		for _, name := range names {
			races = append(races, o.Series[name]...)
		}
	}
	return races
}

// figure returns the median of a figure's values, or NaN if there is none.
func (r *results) figure(name string) float64 { return median(r.figures(name)) }

func (r *results) figures(name string) (values []float64) {
	for _, o := range r.Parts {
		values = append(values, o.Figures[name]...)
	}
	return values
}

func (r *results) load(path string) error { return contest.Load(path, resultsVersion, r) }

func (r *results) save(path string) error { return contest.Save(path, r) }
