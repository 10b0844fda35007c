package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/evictd/evictd/internal/api"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/sys/draw"
)

const (
	topInterval = time.Second
	// topTimeout is how long old figures stay on the screen while the agent hangs.
	topTimeout = 5 * time.Second

	// These switch to the alternate screen, with no cursor and no wrapping, and back.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"

	controlC, controlD = 3, 4
)

func newTopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "top", Short: "Watch the signals, and the order in which pods would go", Args: noArguments,
		Long: `Top shows the node once a second, with the pods in the order in which they would go
for the signal that is nearest to a threshold. The key s or Tab picks the next signal,
n the nearest again, and q quits. Outside a terminal it prints one frame.`,
	}
	client := addSocketFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		view := newTopView()
		if term.IsTerminal(int(os.Stdin.Fd())) && draw.Interactive(os.Stdout) {
			return runTop(cmd.Context(), client(), view)
		}
		status, err := client().Status(cmd.Context(), view.query())
		if err != nil {
			return err
		}
		view.update(status, nil)
		return printPage(cmd.OutOrStdout(), func(page *draw.Page) { view.draw(page, draw.Unlimited, time.Now()) })
	}
	return cmd
}

func runTop(ctx context.Context, client api.Client, view *topView) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return fmt.Errorf("set up the terminal: %w", err)
	}
	fmt.Print(enterScreen)
	defer func() {
		fmt.Print(leaveScreen)
		_ = term.Restore(int(os.Stdin.Fd()), before) // It fails only if the terminal has gone.
	}()

	keys, updates, due := readKeys(), make(chan func(), 1), time.After(0)
	for {
		if err := paint(view); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-resized:
		case key, open := <-keys:
			if !open || key == 'q' || key == controlC || key == controlD {
				return nil
			}
			if view.handleKey(key) && due != nil {
				due = time.After(0)
			}
		case <-due:
			due = nil
			go func(query inspect.StatusQuery) {
				ctx, cancel := context.WithTimeout(ctx, topTimeout)
				defer cancel()
				status, err := client.Status(ctx, query)
				updates <- func() { view.update(status, err) }
			}(view.query())
		case update := <-updates:
			update()
			due = time.After(topInterval)
		}
	}
}

func readKeys() <-chan byte {
	keys := make(chan byte)
	go func() {
		defer close(keys)
		for key := make([]byte, 1); ; keys <- key[0] {
			if _, err := os.Stdin.Read(key); err != nil {
				return
			}
		}
	}()
	return keys
}

func paint(view *topView) error {
	_, height, _ := term.GetSize(int(os.Stdout.Fd()))
	height = cmp.Or(height, 24) // A serial line has no size.
	page := draw.For(os.Stdout)
	view.draw(page, height-1, time.Now())
	lines := make([]string, height)
	copy(lines, page.Lines())
	footer := draw.For(os.Stdout)
	footer.Clip(draw.Dim.Of("q quit  s next signal  n nearest"))
	lines[height-1] = footer.Lines()[0]
	// Each line is erased first: to erase after one that is full would take its last column.
	_, err := os.Stdout.WriteString("\x1b[H\x1b[K" + strings.Join(lines, "\r\n\x1b[K"))
	return err
}
