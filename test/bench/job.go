package main

import (
	"path"

	"github.com/evictd/evictd/test/contest"
	"github.com/evictd/evictd/test/node/nodetest"
)

// job is a piece of the benchmark that can fail alone.
type job struct {
	*contest.Job
	sizes
	*outcome
}

// do runs f as a job of its own, and removes what it made.
func (j *job) do(name string, f func(*job)) {
	if j.Job != nil {
		name = path.Join(j.Name(), name)
	}
	contest.Do(name, j.addFailure, func(child *contest.Job) { f(&job{child, j.sizes, j.outcome}) })
}

func (j *job) check(err error) { nodetest.Check(j, err) }
