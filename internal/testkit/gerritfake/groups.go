package gerritfake

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// The rules here are those of server/account/GroupControl.java, for a bot that owns no group and is no administrator.

func groupUUID(name string) string {
	if name == "Registered Users" {
		return "global:Registered-Users"
	}
	if rest, external := strings.CutPrefix(name, "ldap/"); external {
		return "ldap:cn=" + rest
	}
	return fmt.Sprintf("%x", name)
}

func external(group string) bool { return strings.Contains(groupUUID(group), ":") }

func (s *Server) showsMembers(group string) bool {
	return !external(group) && !slices.Contains(s.config.HiddenGroups, group)
}

func (s *Server) groupInfo(name string) object {
	options := object{}
	if s.showsMembers(name) {
		options["visible_to_all"] = true
	}
	return object{"name": name, "id": url.QueryEscape(groupUUID(name)), "options": options}
}

func (s *Server) getGroups(r *http.Request) (any, *refusal) {
	for _, a := range s.accounts {
		if strconv.Itoa(a.ID) != r.PathValue("id") || s.config.HiddenAccounts && a.Username != Bot {
			continue
		}
		var groups []object
		for _, name := range a.groups {
			if s.showsMembers(name) || a.Username == Bot {
				groups = append(groups, s.groupInfo(name))
			}
		}
		return groups, nil
	}
	return nil, refuse(http.StatusNotFound, "Account '%s' not found", r.PathValue("id"))
}

// findGroup also finds a group whose members are hidden, if it is external or the bot is one of them.
func (s *Server) findGroup(id string) (string, *refusal) {
	for _, a := range s.accounts {
		for _, name := range a.groups {
			visible := s.showsMembers(name) || external(name) || a.Username == Bot
			if visible && (name == id || groupUUID(name) == id) {
				return name, nil
			}
		}
	}
	return "", refuse(http.StatusNotFound, "Not found: %s", id)
}

func (s *Server) getGroup(r *http.Request) (any, *refusal) {
	name, missing := s.findGroup(r.PathValue("group"))
	return s.groupInfo(name), missing
}

func (s *Server) getMembers(r *http.Request) (any, *refusal) {
	name, missing := s.findGroup(r.PathValue("group"))
	if external(name) {
		return nil, refuse(http.StatusMethodNotAllowed, "not a Gerrit internal group")
	}
	return slices.DeleteFunc(slices.Clone(s.accounts), func(a account) bool {
		return !slices.Contains(a.groups, name) || !s.showsMembers(name) && a.Username != Bot
	}), missing
}
