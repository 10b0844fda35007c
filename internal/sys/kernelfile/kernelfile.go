// Package kernelfile reads the small text files of procfs and cgroupfs without
// allocating, since some are read a hundred times a second.
package kernelfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
)

// Reader reads files into one buffer. Each result is valid until the next call.
type Reader struct{ buffer []byte }

// Read returns the present contents of a file, however often it was read before.
func (r *Reader) Read(file *os.File) ([]byte, error) {
	for {
		n, err := file.ReadAt(r.buffer, 0)
		if errors.Is(err, io.EOF) {
			return r.buffer[:n], nil
		}
		if err != nil {
			return nil, err
		}
		r.buffer = make([]byte, max(4096, 2*len(r.buffer)))
	}
}

// Number reads a file that holds one number. "max" is the largest int64.
func (r *Reader) Number(file *os.File) (int64, error) {
	text, err := r.Read(file)
	if err != nil {
		return 0, err
	}
	if bytes.HasPrefix(text, []byte("max")) {
		return math.MaxInt64, nil
	}
	number, ok := leadingNumber(text)
	if !ok {
		return 0, fmt.Errorf("read %s: %q is not a number", file.Name(), text)
	}
	return number, nil
}

// Field returns the number after the key that starts a line, as in
// "MemTotal:  512 kB" or "anon 4096".
func Field(text []byte, key string) (int64, bool) {
	for line := range bytes.Lines(text) {
		if len(line) > len(key) && string(line[:len(key)]) == key && (line[len(key)] == ' ' || line[len(key)] == ':') {
			return leadingNumber(bytes.TrimLeft(line[len(key):], ": \t"))
		}
	}
	return 0, false
}

// Optional is Field for a key that not every kernel has. A missing one is zero.
func Optional(text []byte, key string) int64 {
	number, _ := Field(text, key)
	return number
}

// After returns the number that follows the first marker.
func After(text []byte, marker string) (int64, bool) {
	_, rest, _ := bytes.Cut(text, []byte(marker))
	return leadingNumber(rest)
}

func leadingNumber(text []byte) (number int64, ok bool) {
	for _, c := range text {
		if c < '0' || c > '9' {
			break
		}
		digit := int64(c - '0')
		if number > (math.MaxInt64-digit)/10 {
			return math.MaxInt64, true
		}
		number, ok = number*10+digit, true
	}
	return number, ok
}
