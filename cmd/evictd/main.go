// Command evictd keeps a Linux node alive when its workloads eat its memory, disk,
// inodes or PIDs. With no subcommand it is the agent.
package main

import (
	"os"

	"github.com/evictd/evictd/internal/cli"
)

// version is set by the linker.
var version string

func main() { os.Exit(cli.Main(version)) }
