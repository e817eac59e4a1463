package inputs

import (
	"github.com/go-json-experiment/json"

	"fleetdiff/internal/cache"
	"fleetdiff/internal/digest"
	"fleetdiff/internal/memo"
)

// lists keeps what many records share once, by its digest, in the cache and in memory.
type lists[T any] struct {
	loaded memo.Map[string, *T]
	stored memo.Map[string, bool]
}

// put returns the list's id. A list that JSON cannot hold gets one that is never found.
func (l *lists[T]) put(store cache.Compressed, list T) string {
	data, err := json.Marshal(list)
	if err != nil {
		return "none"
	}
	id := digest.Of(string(data))
	l.stored.Get(id, func() bool {
		store.Put("list/"+id, data)
		return true
	})
	return id
}

func (l *lists[T]) get(store cache.Compressed, id string) (list T, found bool) {
	loaded := l.loaded.Get(id, func() *T {
		if list := new(T); store.GetJSON("list/"+id, list) {
			return list
		}
		return nil
	})
	if loaded == nil {
		return list, false
	}
	return *loaded, true
}
