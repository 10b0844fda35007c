// Package release tests the scripts of "make release".
package release

import (
	"os/exec"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/version"
)

func TestAnyDescriptionBecomesSemVer(t *testing.T) {
	for described, want := range map[string]string{
		"v1.2.3":                       "1.2.3",
		"1.2.3":                        "1.2.3",
		"v1.2":                         "1.2.0",
		"v1.2-4-g0123456":              "1.2.0-4-g0123456",
		"v1.2.3+vendor.1":              "1.2.3+vendor.1",
		"v1.2.3-rc.1-4-g0123456-dirty": "1.2.3-rc.1-4-g0123456-dirty",
		"0123456":                      "0.0.0-415.g0123456",
		"1234567-dirty":                "0.0.0-415.g1234567-dirty",
		"2026.01.05":                   "0.0.0-415.g2026-01-05",
		"v1.2.3-rc.01":                 "0.0.0-415.gv1-2-3-rc-01",
		"nightly_7":                    "0.0.0-415.gnightly-7",
	} {
		output, err := exec.Command("./semver", described, "415").CombinedOutput()
		got := strings.TrimSpace(string(output))
		if _, invalid := version.ParseSemantic(got); err != nil || invalid != nil || got != want {
			t.Errorf("%s gives %q (%v, %v), want %s", described, got, err, invalid, want)
		}
	}
}

func TestVersionThatCannotNameAFileIsRefused(t *testing.T) {
	for _, described := range []string{"", "release/1.0", "1.0 beta", "-1", "v1.2.3-", "v1\n", "é", strings.Repeat("1", 49)} {
		output, err := exec.Command("./semver", described, "415").CombinedOutput()
		if err == nil || !strings.Contains(string(output), "at most 48") {
			t.Errorf("%q gives %q, %v", described, output, err)
		}
	}
}
