package value

import "strconv"

// AppendIdentity spells v, which may be nil, so that only equal values are spelled alike.
func AppendIdentity(out []byte, v *Value) []byte {
	if v == nil {
		return append(out, '-')
	}
	out = append(strconv.AppendInt(append(out, byte(v.Kind)), int64(len(v.Text)), 10), ':')
	out = append(out, v.Text...)
	for i, item := range v.Items {
		if v.Kind == Map {
			out = append(append(strconv.AppendInt(out, int64(len(v.Keys[i])), 10), ':'), v.Keys[i]...)
		}
		out = AppendIdentity(out, item)
	}
	return append(out, ';')
}
