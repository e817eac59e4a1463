package inputs

import (
	"crypto/rand"

	"fleetdiff/internal/cache"
)

// A store cannot list or delete, so records are dropped by changing a name that is part of all their keys.
const generationKey = "generation"

// DropRecords puts all records in a store out of reach, of every engine and branch.
func DropRecords(store cache.Store) { newGeneration(store) }

func newGeneration(store cache.Store) string {
	name := rand.Text()
	if store != nil {
		store.Put(generationKey, []byte(name))
	}
	return name
}

// generation starts a new one if the store has lost its name, so that dropped records never come back.
func generation(store cache.Store) string {
	if store != nil {
		if name, found := store.Get(generationKey); found {
			return string(name)
		}
	}
	return newGeneration(store)
}
