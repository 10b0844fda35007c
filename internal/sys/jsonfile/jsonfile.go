// Package jsonfile stores small versioned documents that must survive a crash of
// the process. It does not sync: they are for a directory that a boot empties.
package jsonfile

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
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
	if err = os.WriteFile(draft, append(text, '\n'), 0o600); err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
	}
	return err
}

// Read reads a document of the given version.
func Read[T any](path string, version int) (data T, err error) {
	file, err := os.Open(path)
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

// AsideName is the name under which a file that cannot be read is kept.
func AsideName(path string) string {
	return path + ".corrupt-" + time.Now().UTC().Format("20060102T150405.000000000")
}
