package logging

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/synctest"
)

func written(format string, toJournal bool, write func(*Log)) string {
	var out bytes.Buffer
	log := newLog(&out, format, toJournal)
	write(log)
	log.Close()
	<-log.closed
	return out.String()
}

func TestTextKeepsUsersWordsOnOneLine(t *testing.T) {
	got := written("text", false, func(l *Log) { l.Warn("refusing a pod", "pod", "a\nlevel=ERROR") })
	if want := ` level=WARN msg="refusing a pod" pod="a\nlevel=ERROR"` + "\n"; !strings.HasSuffix(got, want) || strings.Count(got, "\n") != 1 {
		t.Errorf("wrote %q, want it to end in %q", got, want)
	}
}

func TestJSONIsKeptUnderTheJournal(t *testing.T) {
	got := written("json", true, func(l *Log) { l.Info("started", "pods", 2) })
	var line struct {
		Level, Msg string
		Pods       int
	}
	if err := json.Unmarshal([]byte(got), &line); err != nil || line.Level != "INFO" || line.Msg != "started" || line.Pods != 2 {
		t.Errorf("wrote %q (%v)", got, err)
	}
}

func TestJournalLinesCarryAPriority(t *testing.T) {
	got := written("text", true, func(l *Log) {
		l.Debug("hidden")
		if err := l.SetLevel("debug"); err != nil {
			t.Error(err)
		}
		l.Debug("one", "n", 1)
		l.Info("two", "pod", "a\nb")
		l.With("a", 1).WithGroup("g").Warn("three", "b", 2)
		l.Error("four", "n", 4)
	})
	if want := "<7>one n=1\n<6>two pod=\"a\\nb\"\n<4>three a=1 g.b=2\n<3>four n=4\n"; got != want {
		t.Errorf("wrote %q, want %q", got, want)
	}
}

func TestStoppedReaderHoldsNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		log := newLog(writer, "text", false)
		log.Info("stuck in the pipe")
		synctest.Wait()
		for i := range backlog + 7 {
			log.Info("line", "n", i)
		}
		if dropped := log.Dropped(); dropped != 7 {
			t.Errorf("dropped %d lines, want 7", dropped)
		}
		log.Close()

		// A reader that wakes up gets whole lines, the oldest.
		lines := bufio.NewScanner(reader)
		for range backlog + 1 {
			lines.Scan()
		}
		if !strings.HasSuffix(lines.Text(), "n=1023") {
			t.Errorf("the last line is %q", lines.Text())
		}
	})
}

func TestLinesForAReaderThatHasGoneAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		_ = reader.Close()
		log := newLog(writer, "text", false)
		defer log.Close()
		log.Info("one")
		log.Info("two")
		synctest.Wait()
		if dropped := log.Dropped(); dropped != 2 {
			t.Errorf("dropped %d lines, want 2", dropped)
		}
	})
}
