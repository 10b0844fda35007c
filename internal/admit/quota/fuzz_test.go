package quota

import (
	"os"
	"testing"
)

// Whatever the file holds, it takes nothing off what the running pods are charged.
func FuzzReservationsFile(f *testing.F) {
	f.Add(`{"version":1,"data":[{"account":{"namespace":"ci"},"name":"web","id":"4be1","charge":{"memory":60},"lapses":99}]}`)
	f.Add(`{"version":1,"data":[{"account":{"namespace":"ci"},"name":"x","charge":{"memory":-9223372036854775808},"lapses":9},null]}`)
	f.Fuzz(func(t *testing.T, text string) {
		w := newWorld(t)
		if err := os.WriteFile(w.config.File, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		w.Book = Open(w.config)
		w.run(sized("web", "4be1-1", 40))
		if used := w.used(); used < 40 || len(w.reservations) > maxReservations {
			t.Fatalf("%d is used, with %d reservations", used, len(w.reservations))
		}
	})
}
