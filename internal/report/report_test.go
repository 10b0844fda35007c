package report

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
)

func opensWhole[T interface{ Encode() string }](t *testing.T, fixture string, parse func(string) (T, error)) {
	t.Helper()
	stored, err := os.ReadFile("testdata/" + fixture)
	if err != nil {
		t.Fatal(err)
	}
	if value, err := parse(string(stored)); err != nil || value.Encode()+"\n" != string(stored) {
		t.Errorf("%s gives %s: %v", fixture, value.Encode(), err)
	}
}

func TestVersion1OpensWhole(t *testing.T) {
	opensWhole(t, "record-v1.json", ParseRecord)
	opensWhole(t, "status-v1.json", ParseStatus)
}

func TestBadRecordsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		``: "end of JSON", `{}`: "version 0", `{"version":2,"time":7}`: "version 2", `{"version":1,"freed":"all"}`: "freed",
		`{"version":1,"message":"` + strings.Repeat("a", maxSize) + `"}`: "over 8192 bytes",
	} {
		if _, err := ParseRecord(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v, want %q", text, err, want)
		}
	}
}

func TestWhatIsEncodedFitsAndCanBeRead(t *testing.T) {
	long := strings.Repeat("\x01é\x01\x01", maxSize)
	if _, err := ParseRecord(Record{Time: time.Now(), Message: long}.Encode()); err != nil {
		t.Error(err)
	}
	status, err := ParseStatus(Status{NotReady: long, Warnings: slices.Repeat([]string{long}, 9), Thresholds: make([]Threshold, 300)}.Encode())
	if err != nil || status.Omitted != 309-len(status.Thresholds) || len(status.Thresholds) == 0 {
		t.Errorf("%d thresholds are left and %d omitted: %v", len(status.Thresholds), status.Omitted, err)
	}
}

func TestGroundsHoldNothingOfOthers(t *testing.T) {
	reason := &eviction.Reason{
		Code: eviction.CodeRelief, Mount: "/mnt/secret", Verdict: "it is above its request, and secret/db grows within its own",
		Causes: []eviction.Cause{{Kind: "process", Name: "secret", Path: "/secret"}},
		Ranking: []eviction.Rank{
			{Ref: pod.Ref{Namespace: "secret", Name: "db", UID: "secret"}, Usage: new(int64(777))},
			{Ref: pod.Ref{Namespace: "shop", Name: "web", UID: "own"}, Usage: new(int64(555))},
		},
	}
	if text := (Record{Grounds: GroundsOf(reason, "own")}).Encode(); strings.Contains(text, "secret") || strings.Contains(text, "777") || !strings.Contains(text, "555") {
		t.Errorf("the record is %s", text)
	}
}
