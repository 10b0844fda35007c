package config

// checkImageGC fails on settings that contradict each other.
func (l *loader) checkImageGC() error {
	switch gc := &l.GC; {
	case gc.LowPercent >= gc.HighPercent && gc.HighPercent < 100:
		return contradiction(l.fieldOf(&gc.LowPercent), "less", l.fieldOf(&gc.HighPercent))
	case gc.MaxImageAge != 0 && gc.MaxImageAge <= gc.MinImageAge:
		return contradiction(l.fieldOf(&gc.MaxImageAge), "more", l.fieldOf(&gc.MinImageAge))
	}
	return nil
}

// contradiction places the error at a field that was set, and says where each value is from.
func contradiction(one *field, relation string, other *field) error {
	at := one.node
	if one.isDefault() {
		at = other.node
	}
	return at.Errorf("%s (%s, %s) must be %s than %s (%s, %s)", one.name, one.node.Text, one.origin, relation, other.name, other.node.Text, other.origin)
}
