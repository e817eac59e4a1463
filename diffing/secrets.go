package diffing

import (
	"errors"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// newRedactor returns a redactor that knows the credentials which engines were granted.
func (s *Session) newRedactor() *secrets.Redactor {
	redactor := s.options.Secrets.NewRedactor()
	for _, variable := range s.job.Grants.Environment() {
		redactor.LearnVariable(variable)
	}
	return redactor
}

// learn teaches a redactor the secrets of snapshots, which may be nil, so that their copies are hidden too.
func learn(redactor *secrets.Redactor, snapshots ...*engine.Snapshot) *secrets.Redactor {
	seen := map[string]*value.Value{}
	for _, snapshot := range snapshots {
		if snapshot == nil {
			continue
		}
		redactor.Known.Add(snapshot.Secrets...)
		for _, item := range snapshot.Items {
			redactor.Learn(item.Value, seen[item.Address], secrets.Scope{})
			if item.Role == engine.Keys {
				seen[item.Address] = item.Value
			}
			if item.Planned != nil {
				redactor.Learn(item.Planned.Prior, nil, secrets.Scope{})
			}
		}
	}
	return redactor
}

// redactError keeps err as it is, for errors.Is, unless its text holds a secret.
func (s *Session) redactError(err error) error {
	if text := s.newRedactor().Text(err.Error()); text != err.Error() {
		return errors.New(text)
	}
	return err
}
