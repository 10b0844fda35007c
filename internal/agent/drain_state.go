package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/sys/jsonfile"
)

const (
	drainFile    = "drain.json"
	drainVersion = 1
	// savePatience is how long a change waits for the disk, and resavePeriod the pause
	// after the disk has failed.
	savePatience = 2 * time.Second
	resavePeriod = 2 * time.Second
)

var errStillSaving = errors.New("the disk has not answered yet")

// drain is whether the node is closed to new pods. The state directory has a file for as
// long as it is. A change goes first to the run directory, which is in memory, and stays
// there until the state directory has taken it: so no disk can hold up or prevent one.
type drain struct {
	lasting, pending string
	// order is nil while the node is open.
	order atomic.Pointer[admit.DrainOrder]
	due   chan struct{}

	mu sync.Mutex
	// unsaved is why the state directory may not agree with order.
	unsaved error
	changed time.Time
}

func openDrain(stateDir, runDir string) *drain {
	d := &drain{lasting: filepath.Join(stateDir, drainFile), pending: filepath.Join(runDir, drainFile), due: make(chan struct{}, 1)}
	order, err := jsonfile.Read[*admit.DrainOrder](d.pending, drainVersion)
	if err == nil {
		d.unsaved, d.changed = errStillSaving, time.Now()
		signal(d.due)
	} else if order, _ = jsonfile.Read[*admit.DrainOrder](d.lasting, drainVersion); order == nil {
		// That there is a file says enough, be it empty, damaged or of a later version.
		if info, err := os.Stat(d.lasting); err == nil {
			order = &admit.DrainOrder{By: "an unknown user", Since: info.ModTime().UTC().Truncate(time.Second)}
		}
	}
	d.order.Store(order)
	return d
}

// closed never waits. The loop is woken when it changes, so an observer may go by it.
func (d *drain) closed() bool { return d.order.Load() != nil }

// set reports whether the node has gone from open to closed, or back.
func (d *drain) set(order *admit.DrainOrder) (changed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed() == (order != nil) {
		return false
	}
	d.order.Store(order)
	if jsonfile.Write(d.pending, drainVersion, order) != nil {
		_ = os.Remove(d.pending) // An earlier change must not outweigh this one.
	}
	d.unsaved, d.changed = errStillSaving, time.Now()
	signal(d.due)
	return true
}

// saving reports whether the disk may still take the last change in good time. If not, the
// error says why a reboot would undo it.
func (d *drain) saving() (bool, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if errors.Is(d.unsaved, errStillSaving) && time.Since(d.changed) < savePatience {
		return true, nil
	}
	return false, d.unsaved
}

func (d *drain) check() error {
	_, err := d.saving()
	return err
}

// awaitSaved returns when the disk has taken or refused the last change, or is slow to.
func (d *drain) awaitSaved(ctx context.Context) {
	for busy, _ := d.saving(); busy && ctx.Err() == nil; busy, _ = d.saving() {
		time.Sleep(answerPoll)
	}
}

// run brings each change to the state directory, until the context ends.
func (d *drain) run(ctx context.Context) {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.due:
		case <-retry:
		}
		order := d.order.Load()
		err := saveDrain(d.lasting, order)
		if retry = nil; err != nil {
			retry = time.After(resavePeriod)
		}
		d.mu.Lock()
		if d.order.Load() == order && len(d.due) == 0 {
			if d.unsaved = err; err == nil {
				_ = os.Remove(d.pending) // It says the same, if it stays.
			}
		}
		d.mu.Unlock()
	}
}

func saveDrain(path string, order *admit.DrainOrder) error {
	if order == nil {
		if err := os.Remove(path); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
	} else {
		// An empty file needs no block, so a full disk loses only who drained the node.
		_ = jsonfile.Write(path, drainVersion, order)
		if err := syncPath(path, os.O_WRONLY|os.O_CREATE); err != nil {
			return err
		}
	}
	return syncPath(filepath.Dir(path), os.O_RDONLY)
}

func syncPath(path string, flags int) error {
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("save the drain: %w", err)
	}
	return nil
}
