package compat

import (
	"cmp"
	"encoding"
	"reflect"
	"slices"
	"strings"
)

// optional ends the line of a key that is left out when it is empty.
const optional = " (optional)"

// Keys returns a line for each key that the JSON of each named value can have, with its type.
// It goes by the Go type, since no one answer has all the keys.
func Keys(values map[string]any) (lines []string) {
	for name, value := range values {
		lines = append(lines, keysOf(reflect.TypeOf(value), name+": ", "", nil)...)
	}
	return lines
}

func keysOf(t reflect.Type, path, note string, within []reflect.Type) []string {
	line := func(kind string) []string { return []string{path + " " + kind + note} }
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return keysOf(t.Elem(), path, note, within)
	case kind == reflect.String, t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return line("string")
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return line("integer")
	case kind == reflect.Float32, kind == reflect.Float64:
		return line("number")
	case kind == reflect.Slice, kind == reflect.Array:
		return keysOf(t.Elem(), path+"[]", note, within)
	case kind == reflect.Map:
		return keysOf(t.Elem(), path+".*", note, within)
	case kind == reflect.Struct && !slices.Contains(within, t):
		return append(line("object"), fieldsOf(t, path, append(within, t))...)
	default:
		return line(kind.String())
	}
}

func fieldsOf(t reflect.Type, path string, within []reflect.Type) (lines []string) {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		note := ""
		if strings.Contains(options, "omit") {
			note = optional
		}
		switch {
		case field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct:
			lines = append(lines, fieldsOf(field.Type, path, within)...)
		case field.IsExported() && name != "-":
			lines = append(lines, keysOf(field.Type, path+"."+cmp.Or(name, field.Name), note, within)...)
		}
	}
	return lines
}
