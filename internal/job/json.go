package job

import (
	"strconv"

	"github.com/evictd/evictd/pod"
)

// value is a part of the agent's answer, which encoding/json wrote. It is nil if there is none.
type value []byte

// member returns what an object has under the name, unless that is null.
func (v value) member(name string) value {
	if len(v) == 0 || v[0] != '{' {
		return nil
	}
	for rest := v[1:]; len(rest) > 0; {
		var key, content value
		key, rest = rest.next()
		content, rest = rest.next()
		if len(key) == len(name)+2 && string(key[1:len(key)-1]) == name && string(content) != "null" {
			return content
		}
	}
	return nil
}

// next returns the first key or value, and what follows the punctuation after it. Both are nil if it has no end.
func (v value) next() (first, rest value) {
	depth, quoted := 0, false
	for i := 0; i < len(v); i++ {
		switch c := v[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case depth == 0 && (c == ':' || c == ',' || c == '}' || c == '\n'):
			return v[:i], v[i+1:]
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return nil, nil
}

// text relies on encoding/json writing only such escapes as Go's own strings have.
func (v value) text() string {
	text, _ := strconv.Unquote(string(v))
	return text
}

func (v value) isTrue() bool { return string(v) == "true" }

// number is zero if there is none.
func (v value) number() (n int64) {
	if hasPrefix(v, "-") {
		return -v[1:].number()
	}
	for _, digit := range v {
		n = 10*n + int64(digit-'0')
	}
	return n
}

// object is a request's body in the making. It has no closing brace until close.
type object []byte

func (o object) key(name string) object {
	if o[len(o)-1] != '{' {
		o = append(o, ',')
	}
	return append(append(append(o, '"'), name...), `":`...)
}

func (o object) close() object { return append(o, '}') }

// text, number and toggle leave out a zero, so that an agent which does not know the member takes the rest.
func (o object) text(name, text string) object {
	if text == "" {
		return o
	}
	return o.key(name).quote(text)
}

func (o object) number(name string, n int64) object {
	if n == 0 {
		return o
	}
	return strconv.AppendInt(o.key(name), n, 10)
}

func (o object) toggle(name string, on bool) object {
	if !on {
		return o
	}
	return append(o.key(name), "true"...)
}

func (o object) quote(text string) object {
	const hex = "0123456789abcdef"
	o = append(o, '"')
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' {
			o = append(o, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		} else {
			o = append(o, c)
		}
	}
	return append(o, '"')
}

func (o object) resources(name string, r pod.Resources) object {
	return append(o.key(name), '{').number("memory", r.Memory).number("ephemeralStorage", r.EphemeralStorage).close()
}

// open begins a body with the spec, in the room of an earlier one.
func (s *Spec) open(room object) object {
	o := append(room[:0], '{').text("name", s.Name).text("namespace", s.Namespace).number("priority", int64(s.Priority)).
		resources("requests", s.Requests).resources("limits", s.Limits).number("gracePeriodNanoseconds", int64(s.GracePeriod))
	if len(s.Charge) == 0 {
		return o
	}
	o = append(o.key("charge"), '[')
	for _, directory := range s.Charge {
		o = append(o.quote(directory), ',')
	}
	o[len(o)-1] = ']'
	return o
}
