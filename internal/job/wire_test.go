package job

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/admit"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/runtime/local"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// awkward text is made of what means something to JSON or to Go's quoting.
var awkward = rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("\"\\{}[]:,\n\x01\x7f<é\u2028😀 null"))))

func anySpec(t *rapid.T) Spec {
	spec := rapid.Make[Spec]().Draw(t, "spec")
	spec.SharesName, spec.Charge = false, append([]string(nil), rapid.SliceOfN(awkward, 0, 3).Draw(t, "charge")...)
	return spec
}

func TestAgentReadsWhatAJobSends(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		wantRead := func(body object, into, want any) {
			decoder := json.NewDecoder(bytes.NewReader(body))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(into); err != nil || !reflect.DeepEqual(into, want) {
				t.Fatalf("%s is read as %+v (%v), want %+v", body, into, err, want)
			}
		}
		o := Order{Spec: anySpec(t), Cleanup: rapid.Bool().Draw(t, "cleanup"), Hash: awkward.Draw(t, "hash"), ticket: awkward.Draw(t, "ticket")}
		wantRead(o.startRequest(), &admit.StartRequest{}, &admit.StartRequest{Spec: local.Spec(o.Spec), Ticket: o.ticket, Cleanup: o.Cleanup})
		w := waiter{order: &o, ticket: o.ticket, arrived: rapid.Int64().Draw(t, "arrived"), retry: rapid.Bool().Draw(t, "retry")}
		wantRead(w.request(), &admit.QueueRequest{},
			&admit.QueueRequest{Spec: local.Spec(o.Spec), Ticket: w.ticket, Command: o.Hash, Arrived: stats.Instant(w.arrived), Retry: w.retry})
	})
}

func TestJobReadsWhatTheAgentAnswers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		record := &journal.Record{
			Ref: pod.Ref{Name: awkward.Draw(t, "name")}, Message: awkward.Draw(t, "message"), DryRun: rapid.Bool().Draw(t, "dry"),
			Reason: &eviction.Reason{}, LogTail: awkward.Draw(t, "tail"),
		}
		ended := admit.Ended{Eviction: rapid.SampledFrom([]*journal.Record{record, nil}).Draw(t, "record"), Paused: time.Duration(rapid.Int64().Draw(t, "paused"))}
		text, _ := json.Marshal(ended)
		answer, err := parseAnswer([]byte("HTTP/1.0 200 OK\r\nDate: now\r\n\r\n" + string(text) + "\n"))
		evicted := answer.member("eviction")
		if err != nil || answer.member("pausedNanoseconds").number() != int64(ended.Paused) || (evicted == nil) != (ended.Eviction == nil) {
			t.Fatalf("%s is misread: %v", text, err)
		}
		if evicted != nil && (evicted.member("name").text() != record.Name || evicted.member("message").text() != record.Message ||
			evicted.member("logTail").text() != record.LogTail || evicted.member("dryRun").isTrue() != record.DryRun || answer.member("name") != nil) {
			t.Fatalf("the record in %s is misread", text)
		}
		cutAt := rapid.IntRange(0, len(text)-1).Draw(t, "cut")
		if _, err := parseAnswer([]byte("HTTP/1.0 200 OK\r\n\r\n" + string(text[:cutAt]))); err == nil {
			t.Fatalf("%s is taken for a whole answer", text[:cutAt])
		}
	})
}

func FuzzAnswer(f *testing.F) {
	f.Add("HTTP/1.0 200 OK\r\n\r\n" + `{"pod":{"uid":"a"},"place":-3}` + "\n")
	f.Add("HTTP/1.1 503 Busy\r\n\r\n" + `{"error":"\`)
	f.Add("HTTP/1.0 200 OK\r\n\r\n" + `{"pod":{"` + "}}\n")
	f.Fuzz(func(t *testing.T, text string) {
		answer, err := parseAnswer([]byte(text))
		if uid := answer.member("pod").member("uid"); (answer == nil) == (err == nil) || !strings.Contains(text, string(uid)) {
			t.Errorf("read as %q, with the UID %q and the error %v", answer, uid, err)
		}
	})
}

func TestOrderPassesWholeToTheNextStage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, toggle := func() string { return awkward.Draw(t, "text") }, func() bool { return rapid.Bool().Draw(t, "toggle") }
		o := Order{
			anySpec(t), rapid.SliceOfN(awkward, 1, 3).Draw(t, "command"), "\xff" + text(), toggle(), toggle(), toggle(), text(),
			time.Duration(rapid.Int64().Draw(t, "limit")), rapid.Int().Draw(t, "retries"), text(), toggle(), text(), toggle(), rapid.Int().Draw(t, "report"),
		}
		if got, ok := decode(o.encode(), append([]string{"evictd", "run"}, o.Command...)); !ok || !reflect.DeepEqual(got, o) {
			t.Fatalf("%+v arrives as %+v", o, got)
		}
		if _, ok := decode(o.encode()+"x", append([]string{"evictd"}, o.Command...)); ok {
			t.Fatal("a damaged order is taken")
		}
	})
}

func TestJobKnowsTheCoresNames(t *testing.T) {
	for _, signal := range []eviction.Signal{
		eviction.Manual, eviction.PodStorageLimit, eviction.ContainerStorageLimit, eviction.VolumeLimit, eviction.MemoryAvailable, eviction.NodeFsAvailable,
	} {
		if want := journal.CauseOf(signal) == journal.CauseNode; worthRetrying(string(signal)) != want {
			t.Errorf("a job that is evicted for %s should be retried: %t", signal, want)
		}
	}
	for _, condition := range []eviction.ConditionType{eviction.MemoryPressure, eviction.DiskPressure, eviction.PIDPressure} {
		if pressureAdvice(string(condition)) == "" {
			t.Errorf("no advice for %s", condition)
		}
	}
}
