package saved

import (
	"errors"
	"slices"
	"strings"

	"fleetdiff/diffing/dump"
	"fleetdiff/internal/config"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

// readMinions recognises what salt, salt-call, salt-ssh and salt-api print. Salt puts nothing around the answers,
// so they can look just like the keys of one host.
func readMinions(top *dump.Document) (*file, error) {
	members := top.Members
	found := &file{format: minions, hosts: members, top: top}
	answers, wrapped := top.APIAnswers()
	switch {
	case wrapped:
		found.hosts = answers
	case len(members) == 1 && members[0].Key == "return" && mayBeFailure(members[0]):
		return nil, errFailure
	case len(members) == 1 && members[0].Key == "local" && (isMap(members[0]) || mayBeFailure(members[0])):
		found.hosts = oneHost(members[0].Value)
	case top.Several || members.Any(provesMinions):
	case suggestMinions(members):
		found.format = minionsOrKeys
	default:
		return nil, nil
	}
	if len(found.hosts) == 0 {
		return nil, errors.New("no minion had answered when it was saved")
	}
	return found, nil
}

func isMap(member dump.Member) bool { return member.Value.Kind() == '{' }

func isFalse(member dump.Member) bool { return member.Value.Kind() == 'f' }

// provesMinions reports whether a member holds what only Salt puts in a minion's answer.
func provesMinions(member dump.Member) bool {
	answer := member.Value
	isJob := answer.Has("retcode") && (answer.Has("ret") || answer.Has("return") || answer.Has("stderr"))
	return isJob || answer.Has("_errors") || dump.IsFailure(answer)
}

// mayBeFailure reports whether a member could be a minion that gave no pillar, in words that are not known here.
func mayBeFailure(member dump.Member) bool {
	answer := member.Value
	if first := answer.Elements(1); len(first) > 0 {
		answer = first[0]
	}
	return answer.Kind() == 'f' || answer.Kind() == 'n' || strings.Contains(answer.Text(), " ")
}

func suggestMinions(members dump.Members) bool {
	named := func(m dump.Member) bool { return dump.LooksLikeHost(m.Key) && (isMap(m) || mayBeFailure(m)) }
	mayAnswer := func(m dump.Member) bool { return isMap(m) || isFalse(m) || named(m) }
	isHost := func(m dump.Member) bool { return dump.LooksLikeHost(m.Key) }
	return members.All(isMap) || members.All(isFalse) || members.All(named) ||
		(members.All(mayAnswer) || members.All(isHost)) && shareAKey(members)
}

const noteAsKeys = "The files were read as the keys of one host. If they list minions instead, " +
	"those that have `false` or null gave no pillar, and were not checked."

// mayHideMinions reports whether a file that is read as keys is also what Salt prints when some minions are down.
func (f *file) mayHideMinions() bool {
	if f.format != keys {
		return false
	}
	members := f.top.Members
	isSilent := func(m dump.Member) bool { return isFalse(m) || m.Value.Kind() == 'n' }
	return members.Any(isMap) && members.Any(isSilent) &&
		members.All(func(m dump.Member) bool { return isMap(m) || isSilent(m) })
}

// shareAKey reports whether two of the maps have a key in common, as the pillars of two minions do.
func shareAKey(members dump.Members) bool {
	seen := map[string]bool{}
	for _, member := range members {
		inner := member.Value.Members()
		if inner.Any(func(m dump.Member) bool { return seen[m.Key] }) {
			return true
		}
		for _, m := range inner {
			seen[m.Key] = true
		}
	}
	return false
}

// preferKeys reads both files as the keys of one host if nothing proves minions, and a rule names one of the keys.
// Taken for a minion, `passwords` would not hide what it holds, and `sudo` would not be protected.
func preferKeys(files [2]*file, settings *config.Repo) {
	rules := secrets.NewRules(settings.Secrets)
	isNamed := func(m dump.Member) bool {
		protects := func(rule config.Pattern) bool {
			first, _, _ := strings.Cut(string(rule), ":")
			return strings.Trim(first, "*") != "" && config.Pattern(first).Match(m.Key)
		}
		return slices.ContainsFunc(settings.Gate.ProtectedResources, protects) || hidesBelow(rules, m.Key)
	}
	isHost := func(m dump.Member) bool { return dump.LooksLikeHost(m.Key) && !strings.Contains(m.Key, "_") }
	isOneHost := func(f *file) bool { return f.format == minionsOrKeys && !f.hosts.All(isHost) && f.hosts.Any(isNamed) }
	if !slices.ContainsFunc(files[:], isOneHost) {
		return
	}
	for _, f := range files {
		if f.format == minionsOrKeys {
			f.format, f.hosts = keys, oneHost(f.top.JSON)
		}
	}
}

// likePassword stands for any value that a key above it could make a secret.
var likePassword = value.NewString("q7Zk2Lw9xR4tB8mN")

func hidesBelow(rules *secrets.Rules, key string) bool {
	outer := rules.Enter(secrets.Scope{}, nil, key)
	return rules.Enter(outer, nil, "a").Hides(likePassword) || rules.Enter(outer, nil, "value").Hides(likePassword)
}

// settle decides between minions and keys where a file does not tell by itself, by what the other side is.
func (f *file) settle(other *file) {
	switch {
	case f.format == keys && other.format.mayBeMinions() && f.answersFor(other):
		f.format, f.hosts = minions, f.top.Members
	case f.format == minionsOrKeys && other.format == keys && !other.answersFor(f) && !f.namesHostOf(other):
		f.format, f.hosts = keys, oneHost(f.top.JSON)
	}
}

func (f format) mayBeMinions() bool { return f == minions || f == minionsOrKeys }

// answersFor reports whether the keys of f are the minions of other, some of which gave no pillar this time.
func (f *file) answersFor(other *file) bool {
	known := map[string]bool{}
	for _, minion := range other.hosts {
		known[minion.Key] = true
	}
	isKnown := func(m dump.Member) bool { return known[m.Key] }
	if other.format == minions {
		return f.top.Members.Any(isKnown)
	}
	return f.top.Members.All(func(m dump.Member) bool { return isMap(m) || isKnown(m) && mayBeFailure(m) })
}

// namesHostOf reports whether the one key of f is a host's name, rather than a key that the other side has too.
func (f *file) namesHostOf(other *file) bool {
	return len(f.hosts) == 1 && isMap(f.hosts[0]) && other.top.Members.Get(f.hosts[0].Key) == nil
}

// settleAlone decides the same for a file of a folder, which is about the host that it is named after.
func (f *file) settleAlone() {
	if f.format != minionsOrKeys {
		return
	}
	name := stem(f.path)
	isOwn := func(m dump.Member) bool { return dump.SameHost(m.Key, name) }
	if f.hosts.Any(isOwn) && f.hosts.All(func(m dump.Member) bool { return dump.LooksLikeHost(m.Key) }) ||
		len(f.hosts) == 1 && (isOwn(f.hosts[0]) || strings.Contains(f.hosts[0].Key, ".") || !isMap(f.hosts[0])) {
		f.format = minions
		return
	}
	f.format, f.hosts = keys, oneHost(f.top.JSON)
}
