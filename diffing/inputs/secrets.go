package inputs

import "fleetdiff/internal/cache"

// longSecrets is the size from which a target's secrets are stored once for all targets that have the same.
const longSecrets = 1024

// recordedSecrets are a target's secrets, whose copies a run hides without evaluating it. They need not be text.
type recordedSecrets struct {
	Own  [][]byte `json:",omitempty"`
	List string   `json:",omitzero"`
}

func recordSecrets(secrets []string, shared *lists[[][]byte], store cache.Compressed) (r recordedSecrets) {
	size := 0
	for _, secret := range secrets {
		r.Own = append(r.Own, []byte(secret))
		size += len(secret)
	}
	if size >= longSecrets {
		return recordedSecrets{List: shared.put(store, r.Own)}
	}
	return r
}

func (r *recordedSecrets) load(shared *lists[[][]byte], store cache.Compressed) (found bool) {
	if r.List == "" {
		return true
	}
	r.Own, found = shared.get(store, r.List)
	return found
}

// All returns the secrets of a record that was found.
func (r recordedSecrets) All() []string {
	all := make([]string, len(r.Own))
	for i, secret := range r.Own {
		all[i] = string(secret)
	}
	return all
}
