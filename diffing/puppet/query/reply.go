package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fleetdiff/internal/digest"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

const (
	// maxReplySize is far above what a Puppet server could handle in a compile.
	maxReplySize = 64 << 20
	// shareLength is how much of a digest tells one host's shares apart.
	shareLength = 16
)

// reply writes the result, and returns an id of each host's share in it.
func (r *run) reply(s *selection, groups [][]row) (Reply, map[string]string, error) {
	hidden := &secrets.Set{}
	var redactor *secrets.Redactor
	if r.side.Rules != nil {
		redactor = r.side.Rules.NewRedactorContext(r.ctx)
	}
	from := map[string]string{}
	out := []byte("[")
	for i, group := range groups {
		if i > 0 {
			out = append(out, ',')
		}
		start := len(out)
		result, err := s.project(group)
		if err != nil {
			return Reply{}, nil, err
		}
		if out = s.appendRow(out, result); len(out) > maxReplySize {
			return Reply{}, nil, gap(fmt.Sprintf("its answer is larger than the limit of %d MiB", maxReplySize>>20))
		}
		if redactor != nil {
			redactor.Learn(result, nil, secrets.Scope{})
		}
		for _, source := range group {
			share := string(out[start:])
			if s.isGrouped() {
				share = s.share(source)
			}
			from[source.certname()] = strings.Clone(digest.Of(from[source.certname()], share)[:shareLength])
			hidden.Add(secretsIn(result, source)...)
		}
	}
	for target, certname := range r.exported.certnames {
		if share, has := from[certname]; has {
			delete(from, certname)
			from[target] = share
		}
	}
	if redactor != nil {
		hidden.Add(redactor.Known.All()...)
	}
	reply := Reply{Rows: append(out, ']'), Secrets: hidden.All(), Unseen: r.unseen}
	if len(groups) > 0 {
		reply.Omitted = s.omitted
	}
	return reply, from, r.err
}

func (s *selection) project(group []row) (*value.Value, error) {
	result := make(map[string]*value.Value, len(s.columns))
	for _, c := range s.columns {
		v, err := c.over(group)
		if err != nil {
			return nil, err
		}
		result[c.key()] = cmp.Or(v, value.Nil)
	}
	return value.NewMap(result), nil
}

// appendRow keeps the columns in the order asked for.
func (s *selection) appendRow(out []byte, result *value.Value) []byte {
	separator := byte('{')
	for _, c := range s.columns {
		out = append(append(append(out, separator), quoted(c.key())...), ':')
		out, separator = appendStored(out, result.Get(c.key()), ""), ','
	}
	return append(out, '}')
}

// share returns what one row gives to its group.
func (s *selection) share(r row) string {
	var share []byte
	for _, c := range s.columns {
		share = append(append(share, c.of(r)...), ',')
	}
	return string(share)
}

// secretsIn returns those secrets of a row that show in what was extracted from it.
func secretsIn(result *value.Value, source row) []string {
	resource, ok := source.(*resource)
	if !ok || len(resource.secrets) == 0 {
		return nil
	}
	shown := strings.Join(appendTexts(nil, result), "\x00")
	isAbsent := func(secret string) bool { return !strings.Contains(shown, secret) }
	return slices.DeleteFunc(slices.Clone(resource.secrets), isAbsent)
}

// appendTexts appends the keys and scalars in v.
func appendTexts(texts []string, v *value.Value) []string {
	if v.Text != "" {
		return append(texts, v.Text)
	}
	texts = append(texts, v.Keys...)
	for _, item := range v.Items {
		texts = appendTexts(texts, item)
	}
	return texts
}
