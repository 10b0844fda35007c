package cgroups

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
)

// SwapOut has the kernel reclaim this much of the group's memory, and waits for that. It takes v2's
// memory.reclaim, from Linux 5.19. It fails with EAGAIN if less could be taken, and does nothing where the group has
// no swap to go to, as that would only drop cache.
func (g *Group) SwapOut(bytes int64) error {
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return err
	}
	if used, limit := g.Swap(); !g.unified() || info.Freeswap == 0 || used >= limit {
		return errors.ErrUnsupported
	}
	return g.write(memory, "memory.reclaim", strconv.FormatInt(bytes, 10))
}
