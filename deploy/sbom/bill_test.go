package main

import (
	"crypto/sha256"
	"fmt"
	"runtime/debug"
	"slices"
	"testing"
	"time"
)

func TestBillNamesWhatIsLinked(t *testing.T) {
	info := &debug.BuildInfo{GoVersion: "go1.26.1", Main: debug.Module{Path: "example.com/agent", Version: "(devel)"}, Deps: []*debug.Module{
		{Path: "example.com/old", Version: "v2.0.0+incompatible"},
		{Path: "example.com/replaced", Version: "v1.0.0", Replace: &debug.Module{Path: "example.com/fork", Version: "v1.0.1"}},
	}}
	sum, date := sha256.Sum256([]byte("binary")), time.Unix(86400, 0).In(time.FixedZone("east", 3600))
	bill := billOf(info, sum, "v1.2.3", date)

	var got []string
	for _, library := range *bill.Components {
		got = append(got, library.PackageURL)
	}
	want := []string{"pkg:golang/stdlib@v1.26.1", "pkg:golang/example.com/old@v2.0.0%2Bincompatible", "pkg:golang/example.com/fork@v1.0.1"}
	if needed := *(*bill.Dependencies)[0].Dependencies; !slices.Equal(got, want) || !slices.Equal(needed, want) {
		t.Errorf("components %q and dependencies %q, want %q", got, needed, want)
	}
	if program := bill.Metadata.Component; program.PackageURL != "pkg:golang/example.com/agent@v1.2.3" || (*program.Hashes)[0].Value != fmt.Sprintf("%x", sum) {
		t.Errorf("the program is %s with %v", program.PackageURL, *program.Hashes)
	}
	if bill.Metadata.Timestamp != "1970-01-02T00:00:00Z" {
		t.Errorf("dated %s", bill.Metadata.Timestamp)
	}
	same, other := billOf(info, sum, "v1.2.3", date), billOf(info, sha256.Sum256(nil), "v1.2.3", date)
	if bill.SerialNumber != same.SerialNumber || bill.SerialNumber == other.SerialNumber {
		t.Errorf("serial number %s, then %s for the same binary and %s for another", bill.SerialNumber, same.SerialNumber, other.SerialNumber)
	}
}
