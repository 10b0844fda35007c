package hungfs

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// Capacity is the filesystem's size in bytes. All of it is free.
const Capacity = blocks * blockSize

const blocks, blockSize, inodes = 1 << 18, 4096, 1 << 16

// The operations, and below the offsets in their messages, are those of <linux/fuse.h>.
const (
	opLookup      = 1
	opForget      = 2
	opGetattr     = 3
	opStatfs      = 17
	opInit        = 26
	opOpendir     = 27
	opReaddir     = 28
	opReleasedir  = 29
	opInterrupt   = 36
	opBatchForget = 42
)

var native = binary.NativeEndian

type request struct {
	opcode uint32
	unique uint64
}

func parse(message []byte) request {
	return request{opcode: native.Uint32(message[4:]), unique: native.Uint64(message[8:])}
}

func (r request) wantsAnswer() bool {
	return r.opcode != opForget && r.opcode != opBatchForget && r.opcode != opInterrupt
}

func (r request) reply() []byte {
	body, errno := r.result()
	const headerSize = 16
	header := native.AppendUint32(nil, uint32(headerSize+len(body)))
	header = native.AppendUint32(header, -uint32(errno))
	return append(native.AppendUint64(header, r.unique), body...)
}

func (r request) result() (body []byte, errno unix.Errno) {
	switch r.opcode {
	case opInit:
		body = make([]byte, 64)
		native.PutUint32(body, 7)
		native.PutUint32(body[4:], 31)
		native.PutUint32(body[20:], blockSize) // max_write
	case opGetattr:
		// Valid for no time, so that every stat asks again.
		body = make([]byte, 104)
		native.PutUint64(body[16:], 1) // ino
		native.PutUint32(body[76:], unix.S_IFDIR|0o755)
		native.PutUint32(body[80:], 2) // nlink
	case opStatfs:
		body = make([]byte, 80)
		for i, count := range []uint64{blocks, blocks, blocks, inodes, inodes} {
			native.PutUint64(body[8*i:], count)
		}
		native.PutUint32(body[40:], blockSize)
		native.PutUint32(body[44:], unix.NAME_MAX)
		native.PutUint32(body[48:], blockSize)
	case opOpendir:
		body = make([]byte, 16)
	case opReaddir, opReleasedir:
	case opLookup:
		errno = unix.ENOENT
	default:
		errno = unix.ENOSYS
	}
	return body, errno
}
