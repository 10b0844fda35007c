package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/evictd/evictd/test/node/internal/wire"
)

const module = "github.com/evictd/evictd"

// Agent is the package of evictd, for Build.
const Agent = module + "/cmd/evictd"

// releaseTags are those of "make build", so that what is tested is what ships.
const releaseTags = "grpcnotrace,nri_no_wasm"

// BinariesEnv names a directory of programs built beforehand, for a machine without Go.
const BinariesEnv = "EVICTD_TEST_BIN"

// Binaries is a directory of static programs that any user of a node can run.
type Binaries struct {
	Dir       string
	temporary bool
}

// Build builds the hog, the harness's own program and the given packages. It must be called
// from within the module, unless BinariesEnv is set.
func Build(packages ...string) (Binaries, error) {
	if dir := os.Getenv(BinariesEnv); dir != "" {
		dir, err := filepath.Abs(dir)
		return Binaries{Dir: dir}, err
	}
	dir, err := os.MkdirTemp("", "evictd-bin-")
	if err != nil {
		return Binaries{}, err
	}
	binaries := Binaries{Dir: dir, temporary: true}
	args := []string{"build", "-buildvcs=false", "-tags", releaseTags, "-o", dir + "/", module + "/test/hog", module + "/test/node/nodectl"}
	build := exec.Command("go", append(args, packages...)...)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return Binaries{}, errors.Join(fmt.Errorf("go build: %w\n%s", err, output), binaries.Close())
	}
	// Whatever the umask.
	programs, err := filepath.Glob(filepath.Join(dir, "*"))
	for _, path := range append(programs, dir) {
		err = errors.Join(err, os.Chmod(path, 0o755))
	}
	if err != nil {
		return Binaries{}, errors.Join(err, binaries.Close())
	}
	return binaries, nil
}

// Close removes what Build built.
func (b Binaries) Close() error {
	if !b.temporary {
		return nil
	}
	return os.RemoveAll(b.Dir)
}

func (b Binaries) nodectl(verb string, request any) (*exec.Cmd, error) {
	encoded, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(filepath.Join(b.Dir, "nodectl"), verb, string(encoded))
	// Process groups reach across PID namespaces: sharing one would share its signals.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, nil
}

// launch starts nodectl by calling start, and returns the process id that it reports.
func launch(cmd *exec.Cmd, start func() error) (int, error) {
	answer, report, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer answer.Close()
	cmd.ExtraFiles = []*os.File{report}
	err = start()
	report.Close()
	if err != nil {
		return 0, err
	}
	pid, err := wire.ReadReport(answer)
	if err != nil {
		_ = cmd.Wait() // The report says more than the exit status.
	}
	return pid, err
}
