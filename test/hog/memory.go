package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// takeMemory has the kernel fill in the pages, which is faster than faulting on each.
func takeMemory(size int64) error {
	pages, err := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return os.NewSyscallError("mmap", err)
	}
	// While the mapping is empty: a child that shared its pages would make the writes copy them.
	if err := unix.Madvise(pages, unix.MADV_DONTFORK); err != nil {
		return os.NewSyscallError("madvise", err)
	}
	// Populating may stop short or be unknown to the kernel, and a page of zeros takes no room in swap.
	_ = unix.Madvise(pages, unix.MADV_POPULATE_WRITE)
	for offset := int64(0); offset < size; offset += page {
		pages[offset] = 1
	}
	return nil
}
