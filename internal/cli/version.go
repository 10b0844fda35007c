package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/sys/draw"
)

// version is set by the linker.
var version string

// buildVersion is the module's version for a binary from "go install".
func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: noArguments}
	text := func(page *draw.Page, v map[string]string) {
		page.Linef("evictd %s (%s, %s)", v["version"], v["go"], v["platform"])
	}
	return withReport(cmd, text, func([]string) (map[string]string, error) {
		return map[string]string{"version": buildVersion(), "go": runtime.Version(), "platform": runtime.GOOS + "/" + runtime.GOARCH}, nil
	})
}
