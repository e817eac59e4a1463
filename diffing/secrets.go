package diffing

import (
	"fmt"

	"fleetdiff/diffing/engine"
	"fleetdiff/diffing/findings"
	"fleetdiff/diffing/gate"
	"fleetdiff/diffing/redact"
	"fleetdiff/diffing/report"
	"fleetdiff/internal/digest"
)

// learnSecrets is for a finished evaluation.
func (ev *evaluation) learnSecrets() {
	known, before := ev.session.secrets, ev.Before
	if ev.Target.State != report.Unchanged {
		known.AddReported(append([]*engine.Snapshot{before, ev.After}, ev.neighbours...)...)
		return
	}
	sameItems := ev.Target.Evaluated && len(ev.Differences) == 0 && len(ev.Ignore) == 0 && !ev.engine.info.Plans
	if before != nil && sameItems {
		before = &engine.Snapshot{Secrets: before.Secrets}
	}
	known.AddOthers(before, ev.After)
}

// withSecrets hands all that is known to findings, which may be joined on another machine.
func (s *Session) withSecrets(found *findings.Findings) *findings.Findings {
	found.Secrets, found.OtherSecrets = s.secrets.All()
	return found
}

// recordsName sets an engine's records apart by the settings that decide which secrets they list.
func (s *Session) recordsName(engineName string) string {
	return engineName + "/" + digest.Of(fmt.Sprintf("%q", s.job.Settings.Secrets))
}

// publishers returns one that hides the copies of all secrets, and a way to make one
// that hides the same in every run of the change, whatever else was evaluated or cached.
func (s *Session) publishers(
	draft *redact.Draft, found *findings.Findings,
) (all *redact.Publisher, steady func() gate.Publisher) {
	knowing := func(lists ...[]string) *redact.Publisher {
		redactor := s.secrets.Redactor()
		for _, list := range lists {
			redactor.Known.Add(list...)
		}
		return redact.NewPublisher(s.ctx, redactor, draft)
	}
	if len(found.OtherSecrets) == 0 {
		return knowing(found.Secrets), nil
	}
	return knowing(found.Secrets, found.OtherSecrets), func() gate.Publisher { return knowing(found.Secrets) }
}
