// Package jsonfile opens the agent's stored files, and reads and writes those that are small
// versioned documents. A write survives a crash of the process, but is not synced to the disk.
package jsonfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const maxSize = 16 << 20

type envelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Write replaces the file in one step.
func Write(path string, version int, data any) error {
	text, err := json.Marshal(envelope[any]{version, data})
	if err != nil {
		return fmt.Errorf("encode %s: %w", path, err)
	}
	draft := filepath.Join(filepath.Dir(path), ".draft-"+filepath.Base(path))
	file, err := Open(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = file.Write(append(text, '\n'))
	return Commit(draft, path, errors.Join(err, file.Close()))
}

// Commit puts a draft in the place of a file. If writing the draft failed, or this does, it removes it.
func Commit(draft, path string, err error) error {
	if err == nil {
		err = setAsideIrregular(path)
	}
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
	}
	return err
}

// Load is Read for a file that the agent can do without. A missing one gives the zero value, and
// so does a damaged one, which is set aside and reported in the error.
func Load[T any](path string, version int) (T, error) {
	data, err := Read[T](path, version)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return data, nil
	}
	return data, SetAside(path, err)
}

// Read reads a document of the given version.
func Read[T any](path string, version int) (data T, err error) {
	file, err := Open(path, os.O_RDONLY)
	if err != nil {
		return data, err
	}
	defer func() { _ = file.Close() }()
	var document envelope[json.RawMessage]
	if err := json.NewDecoder(io.LimitReader(file, maxSize)).Decode(&document); err != nil {
		return data, fmt.Errorf("read %s: %w", path, err)
	}
	if document.Version != version {
		return data, fmt.Errorf("read %s: it has format version %d, and this evictd reads version %d", path, document.Version, version)
	}
	if err := json.Unmarshal(document.Data, &data); err != nil {
		var none T
		return none, fmt.Errorf("read %s: %w", path, err)
	}
	return data, nil
}
