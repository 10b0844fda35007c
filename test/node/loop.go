package node

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// loop is a loop device with the image that it was given.
type loop struct {
	number int
	image  string
}

// attachLoop returns an open device for the image. The kernel detaches it once it is neither
// open nor mounted.
func attachLoop(image *os.File, direct bool) (*os.File, loop, error) {
	control, err := os.OpenFile("/dev/loop-control", os.O_RDWR, 0)
	if err != nil {
		return nil, loop{}, fmt.Errorf("%w: %w", ErrUnsupported, err)
	}
	defer control.Close()
	config := unix.LoopConfig{Fd: uint32(image.Fd()), Size: 4096, Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR}}
	if direct {
		config.Info.Flags |= unix.LO_FLAGS_DIRECT_IO
	}
	// Another process may take a free device first.
	for range 1000 {
		number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
		if err != nil {
			return nil, loop{}, fmt.Errorf("find a free loop device: %w", err)
		}
		device, err := os.OpenFile(fmt.Sprintf("/dev/loop%d", number), os.O_RDWR, 0)
		if err != nil {
			return nil, loop{}, err
		}
		err = unix.IoctlLoopConfigure(int(device.Fd()), &config)
		if err == nil {
			return device, loop{number, filepath.Base(image.Name())}, nil
		}
		device.Close()
		if !errors.Is(err, unix.EBUSY) {
			return nil, loop{}, fmt.Errorf("configure %s: %w", device.Name(), err)
		}
	}
	return nil, loop{}, errors.New("every free loop device was taken by another process")
}

func (l loop) waitDetached() error {
	return Eventually(func() error {
		// The file exists only while something is attached.
		backing, _ := os.ReadFile(fmt.Sprintf("/sys/block/loop%d/loop/backing_file", l.number))
		if strings.Contains(string(backing), l.image) {
			return fmt.Errorf("/dev/loop%d is still in use: is a file or socket of the node open?", l.number)
		}
		return nil
	})
}
