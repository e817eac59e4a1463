package value

import "slices"

// A JSONModel is a value with its JSON, from which that of similar values is
// mostly copied. Hosts with the same classes differ in a few keys of thousands.
type JSONModel struct {
	text []byte
	root place
}

// A place is where a value stands in the text.
type place struct {
	value      *Value
	start, end int
	members    []place
}

// NewJSONModel writes v down.
func NewJSONModel(v *Value) *JSONModel {
	m := &JSONModel{}
	m.root = m.write(v)
	return m
}

func (m *JSONModel) write(v *Value) place {
	p := place{value: v, start: len(m.text)}
	if !v.Is(Map) || len(v.Keys) == 0 {
		m.text = v.AppendJSON(m.text)
	} else {
		p.members = make([]place, len(v.Keys))
		for i, key := range v.Keys {
			m.text = append(appendQuoted(append(m.text, "{,"[min(i, 1)]), key), ':')
			p.members[i] = m.write(v.Items[i])
		}
		m.text = append(m.text, '}')
	}
	p.end = len(m.text)
	return p
}

// Append gives what v.AppendJSON(out) does, whatever v is.
func (m *JSONModel) Append(out []byte, v *Value) []byte { return m.append(out, v, &m.root) }

func (m *JSONModel) append(out []byte, v *Value, like *place) []byte {
	if like.members == nil || !v.Is(Map) || !slices.Equal(v.Keys, like.value.Keys) {
		return v.AppendJSON(out)
	}
	copied := like.start
	for i, item := range v.Items {
		if item == like.value.Items[i] {
			continue
		}
		if member := &like.members[i]; member.members != nil || !Equal(item, member.value) {
			out, copied = m.append(append(out, m.text[copied:member.start]...), item, member), member.end
		}
	}
	return append(out, m.text[copied:like.end]...)
}
