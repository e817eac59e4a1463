package diffing

import (
	"sync"
	"sync/atomic"

	"fleetdiff/internal/memo"
	"fleetdiff/internal/value"
)

// jsonModels keeps a model for each class list that several hosts share, which they do by pointer.
type jsonModels struct {
	byClasses memo.Map[*value.Value, *jsonModel]
}

type jsonModel struct {
	seen  atomic.Bool
	once  sync.Once
	model *value.JSONModel
}

func (m *jsonModels) append(out []byte, data, classes *value.Value) []byte {
	kept := m.byClasses.Get(classes, func() *jsonModel { return &jsonModel{} })
	if !kept.seen.Swap(true) { // a host that is like no other does not pay for a model
		return data.AppendJSON(out)
	}
	kept.once.Do(func() { kept.model = value.NewJSONModel(data) })
	return kept.model.Append(out, data)
}
