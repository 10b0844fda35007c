package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/sys/draw"
	"github.com/evictd/evictd/internal/sys/rundir"
	"github.com/evictd/evictd/internal/usage"
	"github.com/evictd/evictd/internal/usage/owners"
)

const (
	// serviceStateDir is that of the agent whose disk a user means, if no settings say otherwise.
	serviceStateDir = "/var/lib/evictd"
	// progressAfter keeps a quick walk from flickering.
	progressAfter = 300 * time.Millisecond
)

func newDuCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "du [PATH]", Short: "Show whose the disk space is, what grows, and what would free it",
		Long: `Du divides each watched filesystem among containers, pods, images, volumes, the build
cache, the journal, deleted files that are held open, and other directories. Each row has
its growth, what could be reclaimed, and the command that would do it. Given a PATH, it
lists what is in that directory.

It changes nothing, and reads with your own rights, so only root sees everything. It
asks the agent where to look. With no agent it goes by its flags, and by where Docker,
Podman, containerd and the kubelet usually are.`,
		Example: `  evictd du
  evictd du /var/log --inodes
  evictd du --owner web layer:/tmp --watch 10s`,
		Args: argumentsThat(func(args []string) bool { return len(args) == 0 || len(args) == 1 && args[0] != "" }, "name one directory, or none"),
	}
	flags := config.AddFlags(cmd.Flags())
	listOnly(cmd, "config", "config-dir", "socket", "state-dir", "root-dir", "filesystem", "docker-endpoint", "container-runtime-endpoint")
	output, query, view := addOutputFlag(cmd), usage.Query{}, duView{}
	cmd.Flags().StringVar(&query.Owner, "owner", "", "look into the container or pod of this `name`")
	cmd.Flags().BoolVar(&query.ByInodes, "inodes", false, "rank by inodes, not by bytes")
	cmd.Flags().BoolVar(&view.all, "all", false, "print every row, as JSON does, and not only the largest")
	watch := cmd.Flags().Duration("watch", 0, "measure growth for at least this long, or with 0s not at all; unless given, 2s if anything is being written")
	cmd.Flags().Lookup("watch").DefValue = "0"
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if len(args) > 0 {
			query.Path = args[0]
		}
		switch {
		case cmd.Flags().Changed("owner") && (query.Owner == "" || query.Path != "" && !strings.Contains(query.Path, ":/")):
			return usageError{errors.New("--owner takes the name of a container or a pod, and a PATH with it is like layer:/tmp")}
		case *watch < 0:
			return usageError{errors.New("--watch must not be negative")}
		case cmd.Flags().Changed("watch"):
			query.Watch = watch
		}
		if query.Hints, query.Unwatched, err = storageHints(cmd.Context(), cmd, flags); err != nil {
			return err
		}
		live, began := &progress{out: os.Stderr}, time.Now()
		query.Progress = func(p usage.Progress) {
			if time.Since(began) >= progressAfter {
				live.show(describeWalk(p))
			}
		}
		report, err := usage.Measure(cmd.Context(), query)
		if live.show(""); err != nil {
			return err
		}
		view.byInodes = query.ByInodes
		return output.print(report, func(page *draw.Page) { view.draw(page, report) })
	}
	return cmd
}

// storageHints asks the agent, and adds what the flags say. It reports whether there is no agent.
func storageHints(ctx context.Context, cmd *cobra.Command, flags *config.Flags) (hints owners.Hints, alone bool, err error) {
	given := cmd.Flags().Changed
	configured := given("config") || given("config-dir")
	if !configured && !given("state-dir") {
		err = cmd.Flags().Set("state-dir", serviceStateDir)
	}
	settings, loadErr := flags.Load()
	if err = errors.Join(err, loadErr); err != nil {
		return hints, false, usageError{err}
	}
	socket := rundir.ClientSocket()
	if configured || given("socket") || given("run-dir") {
		socket = settings.Socket
	}
	if hints, err = api.Client(socket).Storage(ctx); err != nil {
		if _, statErr := os.Stat(socket); statErr == nil || given("socket") {
			warn("going on without the agent: %v", err)
		}
		hints, alone = owners.Hints{Watched: []string{settings.RootDir}, StateDir: settings.StateDir, RootDir: settings.RootDir}, true
		hints.UsualSockets()
	} else if settings.RootDirGiven {
		hints.Watched = append(hints.Watched, settings.RootDir)
	}
	for _, filesystem := range settings.Filesystems {
		hints.Watched = append(hints.Watched, filesystem.Path)
	}
	if given("docker-endpoint") || settings.Uses("docker") {
		hints.DockerSockets = append(hints.DockerSockets, settings.DockerSockets...)
	}
	if given("container-runtime-endpoint") || settings.Uses("cri", "kubernetes") {
		hints.CRISockets = append(hints.CRISockets, settings.CRISocket)
	}
	return hints, alone, nil
}

func describeWalk(p usage.Progress) string {
	switch {
	case p.Watching:
		return "watching what grows"
	case p.Expected > p.Inodes:
		return fmt.Sprintf("read %d of %d files (%d%%)", p.Inodes, p.Expected, p.Inodes*100/p.Expected)
	default:
		return fmt.Sprintf("read %d files", p.Inodes)
	}
}
