package logging

// Optional makes a figure that may be unknown fit for a log.
func Optional(figure *int64) any {
	if figure == nil {
		return "unknown"
	}
	return *figure
}
