package journal

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/evictd/evictd/internal/sys/jsonfile"
)

const (
	historyName    = "history.jsonl"
	historyVersion = 1
	maxLine        = 1 << 20
	maxHistorySize = 64 << 20
)

// line is one line of the file. Each has the version, so that any can be read alone.
type line struct {
	Version int `json:"version"`
	Record
}

// historyFile is JSON lines, appended to and now and then rewritten shorter.
type historyFile struct {
	path  string
	lines int
	size  int64
	// damaged means that the file must be set aside, if it is still there, and written anew.
	damaged bool
	// stale means that it only needs writing anew.
	stale bool
}

func (f *historyFile) load() (records []Record, err error) {
	defer func() { f.damaged = err != nil }()
	file, err := jsonfile.Open(f.path, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return f.decode(file)
}

// ReadHistory is for a reader beside the agent, and so sets nothing aside. With an error, it returns the records that
// could be read.
func ReadHistory(stateDir string) ([]Record, error) {
	f := historyFile{path: filepath.Join(stateDir, historyName)}
	// Without O_NONBLOCK, opening a FIFO waits for a writer; see fifo(7).
	file, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, fmt.Errorf("%s is not a regular file", f.path))
	}
	return f.decode(file)
}

// decode returns the readable records, and the first fault.
func (f *historyFile) decode(file io.Reader) (records []Record, err error) {
	scanner := bufio.NewScanner(io.LimitReader(file, maxHistorySize))
	scanner.Buffer(nil, maxLine)
	for scanner.Scan() {
		f.lines++
		f.size += int64(len(scanner.Bytes())) + 1
		var read line
		lineErr := json.Unmarshal(scanner.Bytes(), &read)
		if lineErr == nil { // Go reads some times that it cannot write, and one would fail every rewrite.
			_, lineErr = json.Marshal(read)
		}
		switch {
		case lineErr != nil:
			err = cmp.Or(err, fmt.Errorf("%s:%d: %w", f.path, f.lines, lineErr))
		case read.Version != historyVersion:
			err = cmp.Or(err, fmt.Errorf("%s:%d: format version %d, and this evictd reads %d", f.path, f.lines, read.Version, historyVersion))
		default:
			records = appendWithin(records, read.Record)
		}
	}
	if scanErr := scanner.Err(); scanErr != nil {
		err = cmp.Or(err, fmt.Errorf("%s:%d: %w", f.path, f.lines+1, scanErr))
	}
	return records, err
}

// save brings the file up to date with the records, of which the last few are new.
func (f *historyFile) save(records []Record, fresh int) error {
	if f.damaged {
		if err := os.Rename(f.path, jsonfile.AsideName(f.path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	switch {
	// With so many new records, the capacity has dropped some from the middle of the list.
	case f.damaged || f.stale || fresh > removalsKept || f.lines+fresh > max(len(records), Capacity)+Capacity/4:
		return f.rewrite(records)
	case fresh == 0:
		return nil
	}
	// A file that somebody moved or edited, or that a failed write left torn, is
	// not appended to.
	if info, err := os.Stat(f.path); err != nil && f.size > 0 || err == nil && info.Size() != f.size {
		return f.rewrite(records)
	}
	size, err := writeLines(f.path, os.O_APPEND, records[len(records)-fresh:])
	if err != nil {
		_ = os.Truncate(f.path, f.size) // If it fails, the sizes differ next time.
		return err
	}
	f.lines, f.size = f.lines+fresh, f.size+size
	return nil
}

func (f *historyFile) rewrite(records []Record) error {
	draft := f.path + ".draft"
	size, err := writeLines(draft, os.O_TRUNC, records)
	if err := jsonfile.Commit(draft, f.path, err); err != nil {
		return err
	}
	f.lines, f.size, f.damaged, f.stale = len(records), size, false, false
	return nil
}

func writeLines(path string, mode int, records []Record) (size int64, err error) {
	var text bytes.Buffer
	for _, record := range records {
		if err := json.NewEncoder(&text).Encode(line{historyVersion, record}); err != nil {
			return 0, err
		}
	}
	file, err := jsonfile.Open(path, os.O_WRONLY|os.O_CREATE|mode)
	if err != nil {
		return 0, err
	}
	size, err = text.WriteTo(file)
	return size, cmp.Or(err, file.Sync(), file.Close())
}
