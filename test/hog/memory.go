package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// takeMemory has the kernel fill in the pages, which is faster than faulting on each.
func takeMemory(size int64) error {
	pages, err := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_POPULATE)
	if err != nil {
		return os.NewSyscallError("mmap", err)
	}
	// Populating may stop short in silence, and a page of zeros takes no room in swap.
	for offset := int64(0); offset < size; offset += page {
		pages[offset] = 1
	}
	// Keeps children cheap.
	return os.NewSyscallError("madvise", unix.Madvise(pages, unix.MADV_DONTFORK))
}
