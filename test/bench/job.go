package main

import (
	"context"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evictd/evictd/test/node/nodetest"
)

// job is a piece of the benchmark that can fail alone. It stands in for a test, which is
// what the harness of nodes and daemons expects.
type job struct {
	testing.TB
	sizes
	*outcome

	name     string
	failed   atomic.Bool
	cleanups []func()
}

// do runs f as a job of its own, and removes what it made.
func (j *job) do(name string, f func(*job)) {
	child := &job{sizes: j.sizes, outcome: j.outcome, name: path.Join(j.name, name)}
	began := time.Now()
	untilExit(func() { f(child) })
	for _, cleanup := range slices.Backward(child.cleanups) {
		untilExit(cleanup)
	}
	child.Logf("%.0f s", time.Since(began).Seconds())
}

// untilExit calls f, which may leave through runtime.Goexit.
func untilExit(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	<-done
}

func (j *job) check(err error) { nodetest.Check(j, err) }

func (j *job) Helper()                  {}
func (j *job) Name() string             { return j.name }
func (j *job) Context() context.Context { return context.Background() }
func (j *job) Cleanup(f func())         { j.cleanups = append(j.cleanups, f) }
func (j *job) Failed() bool             { return j.failed.Load() }
func (j *job) Skip(args ...any)         { j.Fatal(args...) }
func (j *job) Error(args ...any)        { j.Errorf("%s", fmt.Sprint(args...)) }
func (j *job) Fatal(args ...any)        { j.Fatalf("%s", fmt.Sprint(args...)) }

func (j *job) Logf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s: %s\n", j.name, fmt.Sprintf(format, args...))
}

func (j *job) Errorf(format string, args ...any) {
	j.failed.Store(true)
	j.Logf("FAILED: "+format, args...)
	j.addFailure(j.name, fmt.Sprintf(format, args...))
}

func (j *job) Fatalf(format string, args ...any) {
	j.Errorf(format, args...)
	runtime.Goexit()
}
