package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// block is the source of every write. While it is only read, it takes no memory.
var block [1 << 20]byte

// bigFile is made when it first grows, so that a hog of memory needs no writable directory.
type bigFile struct {
	dir               string
	unlink, fallocate bool

	file *os.File
	size int64
}

func (b *bigFile) grow(count int64) (err error) {
	if b.file == nil {
		if b.file, err = os.CreateTemp(b.dir, "hog-"); err != nil {
			return err
		}
		if b.unlink {
			if err := os.Remove(b.file.Name()); err != nil {
				return err
			}
		}
	}
	if b.fallocate {
		err = unix.EINTR
		for errors.Is(err, unix.EINTR) {
			err = os.NewSyscallError("fallocate", unix.Fallocate(int(b.file.Fd()), 0, b.size, count))
		}
	} else {
		_, err = b.file.WriteAt(block[:count], b.size)
	}
	if err == nil {
		b.size += count
	}
	return err
}

// emptyFiles uses up inodes. The directory that holds the files is the first of them.
type emptyFiles struct {
	parent, dir string
	count       int
}

func (e *emptyFiles) add(int64) (err error) {
	if e.dir == "" {
		e.dir, err = os.MkdirTemp(e.parent, "hog-")
		return err
	}
	e.count++
	return os.NewSyscallError("mknod", unix.Mknod(filepath.Join(e.dir, strconv.Itoa(e.count)), unix.S_IFREG|0o644, 0))
}

// reread fills memory with clean, active file cache, or thrashes if size is more than fits.
func reread(dir string, size int64, mapped bool) error {
	b := bigFile{dir: dir}
	for b.size < size {
		if err := b.grow(min(size-b.size, int64(len(block)))); err != nil {
			_ = reportExhaustion(err) // Without its file the hog has nothing to hold.
			return err
		}
		// Synced as it goes, so that dirty pages never pile up.
		if b.size%(32<<20) == 0 || b.size == size {
			if err := b.file.Sync(); err != nil {
				return err
			}
		}
	}
	if mapped {
		return b.faultInForEver()
	}
	for pass := 1; ; pass++ {
		for offset := int64(0); offset < size; offset += int64(len(block)) {
			if _, err := b.file.ReadAt(block[:], offset); err != nil && !errors.Is(err, io.EOF) {
				return err
			}
		}
		// The kernel activates a page on its second reading.
		if pass == 3 {
			fmt.Println("cached")
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// faultInForEver stalls several times as much as read(2) does, as reclaim must unmap each page.
func (b *bigFile) faultInForEver() error {
	pages, err := unix.Mmap(int(b.file.Fd()), 0, int(b.size), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return os.NewSyscallError("mmap", err)
	}
	for {
		for offset := 0; offset < len(pages); offset += os.Getpagesize() {
			block[0] += pages[offset] // The store keeps the compiler from dropping the load.
		}
	}
}
