// Package contest has what the benchmark and the scorecard share: a stand-in for a test, gauges
// of a node, a file of raw results, and tables in the manual.
package contest

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

// Job is a piece of a run that can fail alone. It stands in for a test, which is what the
// harness of nodes and daemons expects.
type Job struct {
	testing.TB

	name     string
	onError  func(job, message string)
	failed   atomic.Bool
	cleanups []func()
}

// Do runs f as a job, and removes what it made. Each failure goes to onError.
func Do(name string, onError func(job, message string), f func(*Job)) {
	j := &Job{name: name, onError: onError}
	began := time.Now()
	UntilExit(func() { f(j) })
	for _, cleanup := range slices.Backward(j.cleanups) {
		UntilExit(cleanup)
	}
	j.Logf("%.0f s", time.Since(began).Seconds())
}

// UntilExit calls f, which may leave through runtime.Goexit.
func UntilExit(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	<-done
}

// Helper does nothing.
func (j *Job) Helper() {}

// Name is the job's name.
func (j *Job) Name() string { return j.name }

// Context never ends.
func (j *Job) Context() context.Context { return context.Background() }

// Cleanup has f called when the job ends.
func (j *Job) Cleanup(f func()) { j.cleanups = append(j.cleanups, f) }

// Failed reports whether the job has failed.
func (j *Job) Failed() bool { return j.failed.Load() }

// Skip fails the job, as a figure that is missing must not go unnoticed.
func (j *Job) Skip(args ...any) { j.Fatal(args...) }

// Error fails the job, which goes on.
func (j *Job) Error(args ...any) { j.Errorf("%s", fmt.Sprint(args...)) }

// Fatal fails the job and ends it.
func (j *Job) Fatal(args ...any) { j.Fatalf("%s", fmt.Sprint(args...)) }

// Logf prints a line on standard error.
func (j *Job) Logf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s: %s\n", j.name, fmt.Sprintf(format, args...))
}

// Errorf is Error with a format.
func (j *Job) Errorf(format string, args ...any) {
	j.failed.Store(true)
	j.Logf("FAILED: "+format, args...)
	j.onError(j.name, fmt.Sprintf(format, args...))
}

// Fatalf is Fatal with a format.
func (j *Job) Fatalf(format string, args ...any) {
	j.Errorf(format, args...)
	runtime.Goexit()
}
