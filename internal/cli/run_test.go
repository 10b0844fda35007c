package cli

import (
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evictd/evictd/internal/job"
	"github.com/evictd/evictd/internal/job/prepare"
)

// parseBothWays returns whether the words are plain, and ends the test if the parsers then differ.
func parseBothWays(t rapid.TB, words []string) bool {
	plain, ok := job.ParsePlain(append([]string{"evictd", "run"}, words...))
	if !ok || prepare.Charges(plain.Charge) != nil {
		return false
	}
	prepare.Hash(&plain)
	var full job.Order
	cmd := runCommand(func(order job.Order) error {
		full = order
		return nil
	})
	cmd.SetArgs(words)
	cmd.SetOut(io.Discard)
	cmd.SetErr(io.Discard)
	if err := cmd.Execute(); err != nil || !reflect.DeepEqual(plain, full) {
		t.Fatalf("%q is plainly\n%+v, but in full\n%+v (%v)", words, plain, full, err)
	}
	return true
}

func TestPlainCommandLinesMeanWhatTheFullParserSays(t *testing.T) {
	names := []string{"a", "B-1._", strings.Repeat("n", 253), strings.Repeat("n", 254), "-a", "--", "a/b", "é", "", "a\n"}
	durations := []string{"0", "5s", "24h", "24h1s", "-1s", "forever", "5", "", "2562047h47m16.854775807s"}
	numbers := []string{"0", "7", "-7", "+7", "010", "0x10", "1_0", "65536", "2147483648", "", "a"}
	resources := []string{"", "memory", "memory=", "cpu=1", "memory=1Gi,", "memory=1Gi,memory=2Gi", "memory=1Gi, ephemeral-storage=1G", "memory=8Mi,ephemeral-storage=1G"}
	for _, size := range []string{"0", "1", "010Mi", "4194303", "4Mi", "5M", "4096Ki", "1.5Gi", "2G", "500m", "1e9", "+5Mi", "4294967295Gi", "4294967295G", "9999999999Gi"} {
		resources = append(resources, "memory="+size, "ephemeral-storage="+size)
	}
	forms := [][]string{{"--strict"}, {"--cleanup"}, {"--wait"}, {"--strict=false"}, {"--help"}, {"-h"}, {"-"}, {"-name", "a"}}
	for flag, values := range map[string][]string{
		"--name": names, "--namespace": names, "--grace-period": durations, "--wait": durations, "--priority": numbers, "--retries": numbers,
		"--request": resources, "--limit": resources, "--socket": {"", "/s"}, "--charge": {".", "/", "/no/such", ".,."},
	} {
		for _, value := range values {
			forms = append(forms, []string{flag, value}, []string{flag + "=" + value})
		}
	}
	slices.SortFunc(forms, slices.Compare)
	commands := [][]string{{"true"}, {"--", "true", "--name", "b"}, {"true", "--", "x"}, {"--", "--", "x"}, {"5s"}, {"--", "5s"}, {""}, {"--"}, nil}

	var plainForms [][]string
	for _, form := range forms {
		for _, command := range commands {
			if parseBothWays(t, slices.Concat([]string{"--name=a"}, form, command)) && slices.Equal(command, commands[0]) {
				plainForms = append(plainForms, form)
			}
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		flags := slices.Concat(rapid.SliceOfN(rapid.SampledFrom(plainForms), 2, 6).Draw(t, "flags")...)
		parseBothWays(t, slices.Concat([]string{"--name=a"}, flags, rapid.SampledFrom(commands).Draw(t, "command")))
	})
	for _, words := range []string{
		"--request memory=2Gi --limit memory=1Gi", "--request ephemeral-storage=2G --limit ephemeral-storage=1G",
		"--request memory=1Gi --request memory=1Gi", strings.Repeat("--charge . ", 33),
	} {
		parseBothWays(t, strings.Fields("--name a "+words+" true"))
	}
}

func TestExamplesOfRunArePlain(t *testing.T) {
	for example := range strings.Lines(newRunCommand().Example) {
		if !parseBothWays(t, strings.Fields(example)[2:]) {
			t.Errorf("this starts the whole program: %s", example)
		}
	}
}
