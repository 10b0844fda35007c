// Package nodetest ties package node to package testing.
package nodetest

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/evictd/evictd/test/node"
)

var binaries = func() (node.Binaries, error) {
	return node.Binaries{}, errors.New("TestMain must call nodetest.Main")
}

// Main runs a package's tests. Their nodes have the hog and the programs of the given packages,
// built when first needed.
func Main(m *testing.M, packages ...string) {
	var built node.Binaries
	binaries = sync.OnceValues(func() (_ node.Binaries, err error) {
		built, err = node.Build(packages...)
		return built, err
	})
	status := m.Run()
	if err := built.Close(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

// Use takes the place of Main in a program that is not a test.
func Use(built node.Binaries) {
	binaries = func() (node.Binaries, error) { return built, nil }
}

// Binaries returns the programs of this run, for a test that needs no node.
func Binaries(t testing.TB) node.Binaries {
	t.Helper()
	built, err := binaries()
	Check(t, err)
	return built
}

// Skip skips a test that this machine cannot run. In CI it fails, lest a gap go unnoticed.
func Skip(t testing.TB, reason any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("cannot run, and CI allows no skip: %v", reason)
	}
	t.Skip(reason)
}

// EachLayout runs a subtest for each cgroup layout that the machine offers.
func EachLayout(t *testing.T, test func(*testing.T, node.Layout)) {
	t.Helper()
	layouts, err := node.Layouts()
	if err != nil {
		Skip(t, err)
	}
	for _, layout := range layouts {
		t.Run(string(layout), func(t *testing.T) { test(t, layout) })
	}
}

// Check ends the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually ends the test unless check returns nil within node.Patience.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	Check(t, node.Eventually(check))
}

// Throughout ends the test if check returns an error at any time in the period.
func Throughout(t testing.TB, period time.Duration, check func() error) {
	t.Helper()
	Check(t, node.Throughout(period, check))
}
