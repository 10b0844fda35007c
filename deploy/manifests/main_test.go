package main

import (
	"bytes"
	"os"
	"testing"
)

func wantUpToDate(t *testing.T, derive func() (files, error)) {
	t.Helper()
	t.Chdir("../..")
	derived, err := derive()
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range derived {
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf(`%s differs from its source (%v); change the source, and run "make manifests"`, path, err)
		}
	}
}

func TestChartFollowsTheSettingsAndTheAlerts(t *testing.T) { wantUpToDate(t, chartFiles) }
