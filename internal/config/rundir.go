package config

import "slices"

// RunDir finds the run directory even when Load would fail, for cleaning up after
// an agent. If the files cannot say, it is that of the flag or the default, and
// the error is why.
func (f *Flags) RunDir() (string, error) {
	l := newLoader(f.uid)
	runDir := l.fields[slices.IndexFunc(l.fields, func(f field) bool { return f.name == fieldRunDir })]
	flags, err := f.layer([]field{runDir})
	if err != nil {
		return defaultRunDir(f.uid), err
	}
	files, err := l.readFiles(f.config, f.configDir)
	if err == nil {
		err = l.apply(runDir, append(files, flags))
	}
	if err != nil && l.apply(runDir, []layer{flags}) != nil {
		return defaultRunDir(f.uid), err
	}
	return l.RunDir, err
}
