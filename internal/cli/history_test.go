package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// storedPast returns a state directory with one record of each action, an hour apart, of which the last is a minute old.
func storedPast(t *testing.T) string {
	t.Helper()
	lines := []string{
		`"action":"evict","namespace":"ci","name":"build","signal":"memory.available","freed":314572801,"message":"The node was low on resource: memory. ` +
			`Threshold quantity: 107374184, available: 87044Ki. Pod build was using 307204Ki, request is 0, and gained 2049Mi in 3s. "`,
		`"action":"evict","namespace":"ci","name":"forker","signal":"pid.available","freed":4096,"message":"Pod forker was using 4096. "`,
		`"action":"remove-image","name":"registry.example/shop/web:1","signal":"imagefs.available","freed":1610612736`,
		`"action":"trim-log","namespace":"docker","name":"web-1","signal":"nodefs.available","freed":629145600`,
		`"action":"restart","namespace":"docker","name":"web\u001b[2J","message":"The pressure is over. "`,
	}
	var text strings.Builder
	for i, line := range lines {
		at := time.Now().Add(time.Duration(i+1-len(lines))*time.Hour - time.Minute)
		fmt.Fprintf(&text, `{"version":1,"time":%q,%s}`+"\n", at.Format(time.RFC3339), line)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "history.jsonl"), []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func historyIn(dir string, args ...string) (string, error) {
	root, out := NewRootCommand(), new(bytes.Buffer)
	root.SetOut(out)
	root.SetArgs(append([]string{"history", "--state-dir", dir}, args...))
	err := root.Execute()
	return out.String(), err
}

func TestHistoryFilters(t *testing.T) {
	dir := storedPast(t)
	for args, want := range map[string]string{
		"--since=7d":                                "evict evict remove-image trim-log restart",
		"--since=90m":                               "trim-log restart",
		"--since=2020-01-01 --until=150m":           "evict evict",
		"--until=2020-01-01T00:00:00Z":              "",
		"--action=trim-log,restart":                 "trim-log restart",
		"--action=remove-* --action=restart":        "remove-image restart",
		"--name=*web*":                              "remove-image trim-log restart",
		"--name=docker/web-1":                       "trim-log",
		"--name=web":                                "",
		"--namespace=ci":                            "evict evict",
		"--signal=*fs.available --namespace=docker": "trim-log",
		"--signal=*fs.* --last=1":                   "trim-log",
		"--last=99 --name=build":                    "evict",
	} {
		out, err := historyIn(dir, append(strings.Fields(args), "-o", "json")...)
		var records []struct{ Action string }
		if err := errors.Join(err, json.Unmarshal([]byte(out), &records)); err != nil || records == nil {
			t.Fatalf("%s: %v: %s", args, err, out)
		}
		var got []string
		for _, record := range records {
			got = append(got, record.Action)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %q, want %q", args, got, want)
		}
	}
}

func TestHistoryRefusesBadFilters(t *testing.T) {
	for args, want := range map[string]string{
		"--since=yesterday":                   "write an age",
		"--since=-1h":                         "write an age",
		"--since=5":                           "write an age",
		"--since=1h --until=2h":               "--until is before --since",
		"--action=evcit":                      `"evict"`,
		"--name=[":                            "syntax error",
		"--name=a,":                           "empty",
		"--name=" + strings.Repeat("x", 4097): "longer than 4096 bytes",
		"--last=0":                            "from 1",
		"--socket=elsewhere":                  "does not go with --socket",
	} {
		_, err := historyIn(t.TempDir(), strings.Fields(args)...)
		if _, usage := errors.AsType[usageError](err); !usage || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: %.200v, want a usage error with %q", args, err, want)
		}
	}
}

func TestHistoryIsPrintedForPeople(t *testing.T) {
	dir := storedPast(t)
	out, err := historyIn(dir)
	for _, want := range []string{
		"evict ci/build memory.available 300Mi The node was low on resource: memory. Threshold quantity: 102.4Mi, available: 85Mi. " +
			"Pod build was using 300Mi, request is 0, and gained 2Gi in 3s.",
		"pid.available 4096 pids Pod forker was using 4096.",
		"remove-image registry.example/shop/web:1 imagefs.available 1.5Gi",
		"trim-log docker/web-1 nodefs.available 600Mi",
		`restart docker/web\x1b[2J - - The pressure is over.`,
	} {
		if err != nil || !strings.Contains(strings.Join(strings.Fields(out), " "), want) {
			t.Errorf("no %q in:\n%s%v", want, out, err)
		}
	}
	if out, _ := historyIn(dir, "-o", "json"); !strings.Contains(out, "available: 87044Ki") || !strings.Contains(out, `"freed": 314572801`) {
		t.Errorf("JSON has lost the exact amounts:\n%s", out)
	}
	if out, _ := historyIn(dir, "--name=nobody"); out != "No record passes the filters. The history has 5.\n" {
		t.Errorf("with no match: %q", out)
	}
}

func TestHistoryWithoutAgentChangesNothing(t *testing.T) {
	damaged, fifo, down := storedPast(t), t.TempDir(), errors.New("no agent")
	path := filepath.Join(damaged, "history.jsonl")
	text, err := os.ReadFile(path)
	if err := errors.Join(err, os.Truncate(path, int64(len(text)-5)), syscall.Mkfifo(filepath.Join(fifo, "history.jsonl"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if records, err := historyWithoutAgent(down, []string{t.TempDir(), damaged}); err != nil || len(records) != 4 {
		t.Errorf("%d records of a torn file, want 4: %v", len(records), err)
	}
	if _, err := historyWithoutAgent(down, []string{fifo, damaged}); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("a FIFO gives %v", err)
	}
	if _, err := historyWithoutAgent(down, []string{t.TempDir()}); !errors.Is(err, down) {
		t.Errorf("no file gives %v", err)
	}
	for _, dir := range []string{damaged, fifo} {
		if entries, _ := os.ReadDir(dir); len(entries) != 1 || entries[0].Name() != "history.jsonl" {
			t.Errorf("the directory has %v", entries)
		}
	}
}
