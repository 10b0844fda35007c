package stats

import (
	"os"
	"path/filepath"
	"testing"
)

// Whatever /proc holds, a reading is unknown or lies between zero and its capacity.
func FuzzProcFiles(f *testing.F) {
	f.Add(meminfoText(48*gi, 30*gi, gi, 8*gi, 6*gi), "0.1 0.2 0.3 2/500 999\n", "32768\n", true)
	f.Add("MemTotal: 1 kB\n", "/", "max", false)
	f.Add("MemTotal: 9007199254740992 kB\nMemAvailable: 1 kB\n", "", "", false)
	proc := f.TempDir()
	if err := os.MkdirAll(proc+"/sys/kernel", 0o700); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, meminfo, loadavg, pidMax string, swap bool) {
		for name, text := range map[string]string{"meminfo": meminfo, "loadavg": loadavg, "sys/kernel/pid_max": pidMax, "sys/kernel/threads-max": "20000\n"} {
			check(t, os.WriteFile(filepath.Join(proc, name), []byte(text), 0o600))
		}
		provider := NewProvider(Config{Proc: proc})
		defer provider.Close()
		provider.Configure(Accounting{Swap: swap}, nil)
		provider.Refresh()
		summary := provider.Summary()
		for _, reading := range []Reading{summary.Memory, summary.PIDs} {
			if reading.Available < 0 || reading.Available > reading.Capacity {
				t.Fatalf("%d of %d is available", reading.Available, reading.Capacity)
			}
		}
	})
}
