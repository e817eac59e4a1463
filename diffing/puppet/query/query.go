// Package query answers PuppetDB's queries from the catalogs and facts of one side of a change.
//
// It follows PuppetDB 7 and 8, oddities included. Where PuppetDB leaves the order of rows open, they are in the
// order of their hosts' names. A query that it cannot answer alike gets a gap, never an empty list.
package query

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// A Question is a query with the endpoint that it is sent to. Its JSON is what a compile asks the fleet.
type Question struct {
	// Endpoint is an entity's name, or empty for the root, which takes PQL and ["from", ...].
	Endpoint string         `json:"endpoint,omitempty"`
	Query    jsontext.Value `json:"query"`
	// Gap, if set, is why the compile already knows that the query has no answer.
	Gap string `json:"gap,omitempty"`
}

// A Reply is the Data of an answer, in JSON. It has one of Rows, Refused and Gap.
type Reply struct {
	Rows jsontext.Value `json:"rows,omitzero"`
	// Omitted are the fields that PuppetDB's rows would have beside ours, such as timestamps.
	Omitted []string `json:"omitted,omitempty"`
	// Secrets are strings in Rows that must be hidden wherever the asker puts them.
	Secrets []string `json:"secrets,omitempty"`
	// Unseen, if set, is the first of the hosts whose resources are unknown, and so may be missing from Rows.
	Unseen string `json:"unseen,omitempty"`
	// Refused says why PuppetDB would reject the query, which fails the compile.
	Refused string `json:"refused,omitempty"`
	// Gap names the query, and says why fleetdiff cannot answer it.
	Gap string `json:"gap,omitempty"`
}

// A Side is the fleet at one tree.
type Side struct {
	Fleet engine.Fleet
	// Environment is the one that the hosts are in.
	Environment string
	// Hosts are in the order of their names.
	Hosts []Host
	// Outside, if set, is the real PuppetDB. Hosts that get no catalog from this tree contribute what it has.
	Outside Outside
	// Rules, if set, find secrets in the rows by their keys and shapes.
	Rules *secrets.Rules
}

// A Host is a name with its facts.
type Host struct {
	Name string
	// Digest changes with the facts.
	Digest string
	// Facts returns the JSON map that the host's agent sends, with the trusted ones under "trusted".
	Facts func(ctx context.Context) ([]byte, error)
	// Retired is set for a host that this side removes. It is in no answer, though the real PuppetDB may still have it.
	Retired bool
}

// A DB keeps what answers share: parsed topics, facts, and what the real PuppetDB said. One serves both sides of a
// run, so that they see the same. The zero value is ready, and it is safe for concurrent use.
type DB struct {
	tables  tables
	facts   factCache
	outside outside
}

// Answer answers the JSON of a Question. An error means that facts could not be read, or the real PuppetDB not asked.
func (db *DB) Answer(ctx context.Context, question string, side Side) (engine.Answer, error) {
	asked, err := value.FromJSON([]byte(question))
	if err != nil {
		return engine.Answer{}, fmt.Errorf("reading a PuppetDB query: %w", err)
	}
	reply, from, err := db.reply(ctx, asked, side)
	switch {
	case errors.As(err, new(refusal)):
		reply, from = Reply{Refused: fmt.Sprintf("PuppetDB refuses the query `%s`: %v", oneLine(asked), err)}, nil
	case errors.As(err, new(gap)):
		reply, from = Reply{Gap: fmt.Sprintf("The PuppetDB query `%s` was not answered: %v.", oneLine(asked), err)}, nil
	case err != nil:
		return engine.Answer{}, err
	}
	data, err := json.Marshal(reply)
	return engine.Answer{Data: data, From: from}, err
}

func (db *DB) reply(ctx context.Context, asked *value.Value, side Side) (Reply, map[string]string, error) {
	if why := asked.Get("gap"); why != nil {
		return Reply{}, nil, gap(why.Str())
	}
	s, err := parseQuery(asked.Get("endpoint").Str(), asked.Get("query"))
	if err != nil {
		return Reply{}, nil, err
	}
	if s.limit == 0 {
		return Reply{}, nil, refuse("the limit must be above 0")
	}
	r, err := db.newRun(ctx, side, s)
	if err != nil {
		return Reply{}, nil, err
	}
	groups, err := r.selectRows(s)
	if err != nil {
		return Reply{}, nil, err
	}
	return r.reply(s, groups)
}

// oneLine returns a query on one line. It is not shortened, since half of a secret would no longer be found.
func oneLine(asked *value.Value) string {
	text := asked.Get("query").Str()
	if !asked.Get("query").Is(value.String) {
		text = asked.Get("endpoint").Str() + " " + string(asked.Get("query").AppendJSON(nil))
	}
	return strings.Join(strings.Fields(text), " ")
}
