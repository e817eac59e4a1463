package redact

import (
	"reflect"

	"fleetdiff/diffing/report"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// sweep passes every string of a report through the redactor, as its field's
// tag says. It finds the fields by reflection, so that a new one cannot be forgotten.
func sweep(redactor *secrets.Redactor, result *report.Report) {
	s := sweeper{
		hiders:   map[reflect.Type][]func(string) string{},
		byTag:    map[string]func(string) string{"name": redactor.Name, "masked": redactor.Known.Hide},
		freeText: redactor.Text,
	}
	s.walk(reflect.ValueOf(result), s.freeText)
}

type sweeper struct {
	// hiders holds the function for each field of a struct, or nil for one that is left alone.
	hiders   map[reflect.Type][]func(string) string
	byTag    map[string]func(string) string
	freeText func(string) string
}

var valueType = reflect.TypeFor[*value.Value]()

func (s sweeper) walk(v reflect.Value, hide func(string) string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(hide(v.String()))
	case reflect.Pointer:
		if v.Type() == valueType { // values are shared, and must not be changed in place
			masked, _ := reflect.TypeAssert[*value.Value](v)
			v.Set(reflect.ValueOf(secrets.Rewrite(masked, s.byTag["masked"])))
		} else if !v.IsNil() {
			s.walk(v.Elem(), hide)
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			s.walk(v.Index(i), hide)
		}
	case reflect.Struct:
		s.walkFields(v)
	case reflect.Map, reflect.Interface:
		panic("a report cannot be redacted with a field of type " + v.Type().String())
	}
}

func (s sweeper) walkFields(v reflect.Value) {
	hiders, known := s.hiders[v.Type()]
	if !known {
		for field := range v.Type().Fields() {
			hiders = append(hiders, s.hiderFor(field.Tag.Get("redact")))
		}
		s.hiders[v.Type()] = hiders
	}
	for i, hide := range hiders {
		if hide != nil {
			s.walk(v.Field(i), hide)
		}
	}
}

// hiderFor remembers its last answer, since thousands of targets in a row have the same reason.
func (s sweeper) hiderFor(tag string) func(string) string {
	if tag == "-" {
		return nil
	}
	hide := s.byTag[tag]
	if hide == nil {
		hide = s.freeText
	}
	var last, hidden string
	return func(text string) string {
		if text != last {
			last, hidden = text, hide(text)
		}
		return hidden
	}
}
