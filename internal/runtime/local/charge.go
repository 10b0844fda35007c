package local

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/dirtree"
)

// checksPerUser bounds the threads that one user can lose to a mount that never answers.
const checksPerUser = 2

// chargeChecker vets the directories that callers ask to be charged for.
type chargeChecker struct {
	// slots has a semaphore for each user.
	slots sync.Map
}

func (c *chargeChecker) check(ctx context.Context, directories []string, user uint32) error {
	if len(directories) == 0 {
		return nil
	}
	stored, _ := c.slots.LoadOrStore(user, semaphore.NewWeighted(checksPerUser))
	slots := stored.(*semaphore.Weighted)
	if err := slots.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("--charge: your earlier directories have not answered: %w", err)
	}
	defer slots.Release(1)
	for _, directory := range directories {
		if err := checkCharge(directory, user); err != nil {
			return err
		}
	}
	return nil
}

// checkCharge keeps users from learning the size of what is not theirs. It gives
// them one answer for every fault, so that they cannot probe for names either.
func checkCharge(directory string, user uint32) error {
	fd, stat, err := dirtree.Open(directory)
	if err == nil {
		_ = unix.Close(fd)
	}
	switch {
	case user != 0 && (err != nil || stat.Uid != user):
		return fmt.Errorf("%w: --charge %.200q is not a directory of yours that the agent can see", apierror.ErrForbidden, directory)
	case err != nil:
		return fmt.Errorf("%w: --charge %.200q: %w", ErrInvalid, directory, errors.Unwrap(err))
	default:
		return nil
	}
}
