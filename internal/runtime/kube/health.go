package kube

import (
	"errors"
	"sync"

	"github.com/evictd/evictd/internal/runtime"
)

// task is a part of the runtime that can fail by itself.
type task int

const (
	podWatch task = iota
	nodeWatch
	nodeReport
	containerList
	taskCount
)

// health is what the agent's loop asks for. Its mutex is never held across any I/O.
type health struct {
	mu     sync.Mutex
	faults [taskCount]error
	layout runtime.Layout
}

// set reports whether this is the task's first result.
func (h *health) set(of task, err error) (first bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	first = errors.Is(h.faults[of], runtime.ErrNotSynced)
	h.faults[of] = err
	return first
}

func (h *health) read() ([taskCount]error, runtime.Layout) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.faults, h.layout
}

func (h *health) fault(of task) error {
	faults, _ := h.read()
	return faults[of]
}

// move reports whether the edit changed the layout.
func (h *health) move(edit func(*runtime.Layout)) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	before := h.layout
	edit(&h.layout)
	return h.layout != before
}
