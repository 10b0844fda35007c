package quantity

import "testing"

// An amount that is accepted is not negative, and reads back the same once printed.
func FuzzAmounts(f *testing.F) {
	for _, seed := range []string{"0", "500Mi", "1.5Gi", "0.1Gi", "10k", "1e3", "500m", "1288490188800m", "-1", "7.99Ei", "8Ei", "1e-999999999", "2 GiB"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name, parse := range map[string]func(string) (int64, error){"Bytes": Bytes, "Count": Count} {
			amount, err := parse(text)
			if err != nil {
				continue
			}
			if again, err := parse(Format(amount)); amount < 0 || err != nil || again != amount {
				t.Fatalf("%s(%q) gives %d, and %q gives %d, %v", name, text, amount, Format(amount), again, err)
			}
		}
	})
}
