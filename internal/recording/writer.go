package recording

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/evictd/evictd/internal/sys/jsonfile"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const (
	// An episode goes on in a new file past about fileBytes. The oldest files go past
	// keptBytes or keptFiles.
	fileBytes = 2 << 20
	keptBytes = 16 << 20
	keptFiles = 64
)

// writer turns Steps into files, one at a time.
type writer struct {
	header Header
	log    *slog.Logger

	path       string
	last       heldStep
	compressor *gzip.Writer
	unsaved    bytes.Buffer
	// saved is how much of the file is on disk, as of savedAt.
	saved   int64
	savedAt time.Time
	failing bool
}

func (w *writer) full() bool { return w.saved+int64(w.unsaved.Len()) >= fileBytes }

func (w *writer) write(step heldStep) {
	if step.path != w.path {
		w.close()
		w.path, w.savedAt = step.path, time.Now()
		w.compressor, _ = gzip.NewWriterLevel(&w.unsaved, gzip.BestSpeed) // It fails only for a bad level.
		w.header.Booted = stats.Instant(0).Wall().UTC()
		w.encode(w.header)
	}
	w.encode(frameOf(step, w.last))
	w.last = step
	if len(step.Decision.Finished) > 0 || time.Since(w.savedAt) >= saveInterval {
		_ = w.compressor.Flush()
		w.save()
	}
}

// encode cannot fail: it writes plain data to memory.
func (w *writer) encode(line any) { _ = json.NewEncoder(w.compressor).Encode(line) }

func (w *writer) close() {
	if w.compressor != nil {
		_ = w.compressor.Close()
		w.save()
		*w = writer{header: w.header, log: w.log, failing: w.failing}
	}
}

// save keeps what a full disk does not take, since an eviction may be about to make room.
func (w *writer) save() {
	w.savedAt = time.Now()
	prune(filepath.Dir(w.path), w.path)
	err := os.Mkdir(filepath.Dir(w.path), 0o700)
	if err == nil || errors.Is(err, os.ErrExist) {
		var file *os.File
		if file, err = jsonfile.Open(w.path, os.O_WRONLY|os.O_CREATE); err == nil {
			_, err = file.WriteAt(w.unsaved.Bytes(), w.saved)
			err = errors.Join(err, file.Close())
		}
	}
	if err == nil {
		w.saved += int64(w.unsaved.Len())
		w.unsaved.Reset()
	} else if !w.failing {
		w.log.Warn("cannot save a recording", "error", err)
	}
	w.failing = err != nil
}

// prune makes room for the current file. Names sort by time.
func prune(directory, current string) {
	entries, _ := os.ReadDir(directory) // Saving reports what is wrong with it.
	files, size := 1, int64(fileBytes)
	for _, entry := range slices.Backward(entries) {
		_, renamed := time.Parse(nameLayout, entry.Name()) // An operator does that to keep a recording.
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() || renamed != nil || entry.Name() == filepath.Base(current) {
			continue
		}
		if files, size = files+1, size+info.Size(); files > keptFiles || size > keptBytes {
			_ = os.Remove(filepath.Join(directory, entry.Name()))
		}
	}
}

// The loop replaces these lists and never changes them, so their addresses tell.
func samePods(a, b Step) bool {
	return len(a.Input.Pods) == len(b.Input.Pods) && (len(a.Input.Pods) == 0 || &a.Input.Pods[0] == &b.Input.Pods[0])
}

func sameUsage(a, b Step) bool {
	return reflect.ValueOf(a.Input.Summary.Pods).Pointer() == reflect.ValueOf(b.Input.Summary.Pods).Pointer()
}

func frameOf(step, before heldStep) frame {
	f := frame{Input: step.Input, Outline: outlineOf(step.Decision)}
	f.Input.Pods, f.Input.Summary.Pods = nil, nil
	if step.Settings != before.Settings {
		f.Settings = step.Settings
	}
	if before.number == 0 || step.number != before.number+1 {
		f.State = &step.State
	}
	if !samePods(step.Step, before.Step) {
		f.Pods = new(append([]pod.Pod{}, step.Input.Pods...))
	}
	if sameUsage(step.Step, before.Step) {
		return f
	}
	f.Usage = map[string]stats.Pod{}
	for uid, usage := range step.Input.Summary.Pods {
		if earlier, tracked := before.Input.Summary.Pods[uid]; !tracked || !reflect.DeepEqual(usage, earlier) {
			f.Usage[uid] = usage
		}
	}
	for uid := range before.Input.Summary.Pods {
		if _, tracked := step.Input.Summary.Pods[uid]; !tracked {
			f.Untracked = append(f.Untracked, uid)
		}
	}
	return f
}
