// Package prepare does for an order what package job cannot without the imports that it avoids. These
// still come before the agent's libraries, so its init takes the plain command lines that need it.
package prepare

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/evictd/evictd/internal/job"
)

func init() {
	if order, ok := job.ParsePlain(os.Args); ok && Charges(order.Charge) == nil {
		Hash(&order)
		os.Exit(order.RunAfresh())
	}
}

// Hash names the command of a job that queues. A command line may hold a secret, so only its hash is sent.
func Hash(order *job.Order) {
	if order.Queues {
		hash := sha256.Sum256([]byte(strings.Join(order.Command, "\x00")))
		order.Hash = fmt.Sprintf("%x", hash[:12])
	}
}

// Charges follows the links in each directory's path as the caller, so that the agent need follow none.
func Charges(directories []string) (err error) {
	for i, directory := range directories {
		if directories[i], err = resolve(directory); err != nil {
			return fmt.Errorf("--charge %q: %w", directory, err)
		}
	}
	return nil
}

func resolve(path string) (string, error) {
	if info, err := os.Stat(path); err != nil {
		return "", errors.Unwrap(err)
	} else if !info.IsDir() {
		return "", errors.New("not a directory")
	}
	if !filepath.IsAbs(path) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		// Joining would drop "..", which after a link leads elsewhere.
		path = here + "/" + path
	}
	return filepath.EvalSymlinks(path)
}
