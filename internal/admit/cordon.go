package admit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evictd/evictd/internal/sys/jsonfile"
	"github.com/evictd/evictd/internal/sys/wait"
)

const (
	drainFile    = "drain.json"
	drainVersion = 1
	// saveTimeout is how long a change waits for the disk, and resavePeriod the pause
	// after the disk has failed.
	saveTimeout  = 2 * time.Second
	resavePeriod = 2 * time.Second
)

var errStillSaving = errors.New("the disk has not answered yet")

// Cordon is whether the node is closed to new pods. The state directory has a file for as
// long as it is. A change goes first to the run directory, which is in memory, and stays
// there until the state directory has taken it: so no disk can hold up or prevent one.
type Cordon struct {
	statePath, runPath string
	// order is nil while the node is open.
	order atomic.Pointer[DrainOrder]
	due   wait.Signal

	mu sync.Mutex
	// unsaved is why the state directory may not agree with order.
	unsaved error
	changed time.Time
}

// OpenCordon reads what an earlier agent left.
func OpenCordon(stateDir, runDir string, log *slog.Logger) *Cordon {
	c := &Cordon{statePath: filepath.Join(stateDir, drainFile), runPath: filepath.Join(runDir, drainFile), due: wait.NewSignal()}
	read := func(path string) (*DrainOrder, error) {
		order, err := jsonfile.Read[*DrainOrder](path, drainVersion)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			log.Warn("cannot read who drained the node", "error", err)
		}
		return order, err
	}
	order, err := read(c.runPath)
	if err == nil {
		c.unsaved, c.changed = errStillSaving, time.Now()
		c.due.Send()
	} else if order, _ = read(c.statePath); order == nil {
		// That there is a file says enough, be it empty, damaged or of a later version.
		if info, err := os.Stat(c.statePath); err == nil {
			order = &DrainOrder{By: "an unknown user", Since: info.ModTime().UTC().Truncate(time.Second)}
		}
	}
	c.order.Store(order)
	return c
}

// Order says who cordoned the node, and is nil while it is open. It never blocks.
func (c *Cordon) Order() *DrainOrder { return c.order.Load() }

// set reports whether the node has gone from open to closed, or back.
func (c *Cordon) set(order *DrainOrder) (changed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if (c.Order() != nil) == (order != nil) {
		return false
	}
	c.order.Store(order)
	if jsonfile.Write(c.runPath, drainVersion, order) != nil {
		_ = os.Remove(c.runPath) // An earlier change must not outweigh this one.
	}
	c.unsaved, c.changed = errStillSaving, time.Now()
	c.due.Send()
	return true
}

// Check says why a reboot would undo the last change, once the disk has had time to take it.
func (c *Cordon) Check() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if errors.Is(c.unsaved, errStillSaving) && time.Since(c.changed) < saveTimeout {
		return nil
	}
	return c.unsaved
}

// awaitSaved returns when the disk has taken the last change, has failed, or is slow to answer.
func (c *Cordon) awaitSaved(ctx context.Context) {
	_ = wait.Poll(ctx, saveTimeout/100, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return !errors.Is(c.unsaved, errStillSaving) || time.Since(c.changed) >= saveTimeout
	})
}

// Run brings each change to the state directory, until the context ends.
func (c *Cordon) Run(ctx context.Context) {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.due:
		case <-retry:
		}
		order := c.order.Load()
		err := saveDrain(c.statePath, order)
		if retry = nil; err != nil {
			retry = time.After(resavePeriod)
		}
		c.mu.Lock()
		if c.order.Load() == order && len(c.due) == 0 {
			if c.unsaved = err; err == nil {
				_ = os.Remove(c.runPath) // It says the same, if it stays.
			}
		}
		c.mu.Unlock()
	}
}

func saveDrain(path string, order *DrainOrder) error {
	if order == nil {
		if err := os.Remove(path); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
	} else {
		// An empty file needs no block, so a full disk loses only who drained the node.
		_ = jsonfile.Write(path, drainVersion, order)
		if err := syncFile(jsonfile.Open(path, os.O_WRONLY|os.O_CREATE)); err != nil {
			return err
		}
	}
	return syncFile(os.Open(filepath.Dir(path)))
}

func syncFile(file *os.File, err error) error {
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("save the drain: %w", err)
	}
	return nil
}
