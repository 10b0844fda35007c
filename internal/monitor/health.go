package monitor

// Source is the health of one thing that the agent depends on.
type Source struct {
	Name string `json:"name"`
	// Error is empty while it works.
	Error string `json:"error,omitempty"`
}
