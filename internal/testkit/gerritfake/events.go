package gerritfake

import (
	"bytes"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
)

// person is an account as events show it, without its id.
func person(a account) object { return object{"name": a.Name, "username": a.Username} }

func (s *Server) emitChange(kind string, c *change, set *patchSet, extra object) {
	change := object{"project": c.project, "branch": c.branch, "number": c.number, "id": c.id,
		"status": c.status, "commitMessage": c.current().message, "owner": person(c.owner)}
	if c.wip {
		change["wip"] = true
	}
	event := object{"type": kind, "change": change, "project": c.project,
		"patchSet": object{"number": set.number, "revision": set.commit, "ref": set.ref}}
	for key, value := range extra {
		event[key] = value
	}
	s.emit(event)
}

func (s *Server) emitRef(project, ref, commit, user string) {
	s.emit(object{"type": "ref-updated", "submitter": person(s.account(user)),
		"refUpdate": object{"project": project, "refName": ref, "newRev": commit}})
}

func (s *Server) emit(event object) {
	event["eventCreatedOn"] = time.Now().Unix()
	s.Send(s.encode(event))
	if s.config.Webhook == "" {
		return
	}
	if project, ok := event["project"]; ok {
		event["project"] = object{"name": project}
	}
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.config.Webhook,
		bytes.NewReader(s.encode(event)))
	if err != nil {
		s.t.Error(err)
		return
	}
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	go func() {
		if response, err := http.DefaultClient.Do(request); err == nil {
			_ = response.Body.Close()
		}
	}()
}

func (s *Server) encode(event object) []byte {
	line, err := json.Marshal(event)
	if err != nil {
		s.t.Error(err)
	}
	return line
}
