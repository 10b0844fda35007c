package job

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"strconv"
	"syscall"
)

// From faccessat(2).
const (
	atCurrentDirectory = -100
	atEffectiveIDs     = 0x200
	mayExecute         = 1
	mayWrite           = 2
)

var errNotInPath = errors.New("executable file not found in $PATH")

// execCommand replaces this process with the command, and returns only if it cannot.
func execCommand(command []string) error {
	program, err := lookPath(command[0])
	if err != nil {
		return cannotRun(command[0], err)
	}
	if err = syscall.Exec(program, command, os.Environ()); errors.Is(err, syscall.ENOEXEC) {
		// A script with no "#!" line is the shell's, as for execvp.
		_ = syscall.Exec("/bin/sh", append([]string{"sh", "--", program}, command[1:]...), os.Environ())
	}
	return cannotRun(command[0], err)
}

// lookPath finds a command as a shell would.
func lookPath(name string) (string, error) {
	if _, _, isPath := cut(name, "/"); isPath {
		return name, checkExecutable(name)
	}
	if directories := os.Getenv("PATH"); directories != "" && name != "" && name != "." && name != ".." {
		for _, directory := range split(directories, ":") {
			if program := path.Join(cmp.Or(directory, "."), name); checkExecutable(program) == nil {
				return program, nil
			}
		}
	}
	return "", errNotInPath
}

func checkExecutable(program string) error {
	info, err := os.Stat(program)
	if err != nil {
		return err
	} else if info.IsDir() {
		return syscall.EISDIR
	}
	return syscall.Faccessat(atCurrentDirectory, program, mayExecute, atEffectiveIDs)
}

// cannotRun fails as a shell does.
func cannotRun(name string, err error) error {
	warn("cannot run " + strconv.Quote(name) + ": " + err.Error())
	if errors.Is(err, errNotInPath) || errors.Is(err, fs.ErrNotExist) {
		return errNotFound
	}
	return errCannotExecute
}
