package contest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Load reads a file of raw results, whose Version must be the one given. A missing file changes nothing.
func Load(path string, version int, into any) error {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var stored struct{ Version int }
	if err := errors.Join(json.Unmarshal(content, &stored), json.Unmarshal(content, into)); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	if stored.Version != version {
		return fmt.Errorf("read %s: version %d, want %d", path, stored.Version, version)
	}
	return nil
}

// Save writes a file of raw results.
func Save(path string, results any) error {
	content, err := json.Marshal(results)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, append(content, '\n'), 0o644)
}
