package gitlabfake

import (
	"net/http"
	"slices"
)

// A Tier is a licence.
type Tier int

// The tiers. Premium has approval rules, and Ultimate external status checks too.
const (
	Free Tier = iota
	Premium
	Ultimate
)

// A Rule is an approval rule. One without users is for any eligible user.
type Rule struct {
	Name     string
	Required int
	Users    []User
}

func (r Rule) counts(user User) bool { return len(r.Users) == 0 || slices.Contains(r.Users, user) }

func (r Rule) object() Object {
	kind := map[bool]string{true: "any_approver", false: "regular"}[len(r.Users) == 0]
	return Object{
		"name": r.Name, "rule_type": kind, "approvals_required": r.Required,
		"users": r.Users, "eligible_approvers": r.Users,
	}
}

// OverrideRules gives the merge request rules of its own, as its author may unless the project forbids it.
func (mr *MergeRequest) OverrideRules(rules ...Rule) {
	mr.edit("update", func() { mr.ownRules = rules })
}

func (mr *MergeRequest) rules() []Rule {
	if mr.ownRules != nil {
		return mr.ownRules
	}
	return mr.Project.Rules
}

func (mr *MergeRequest) approversOf(rule Rule) []User {
	return slices.DeleteFunc(slices.Clone(mr.approvals), func(user User) bool { return !rule.counts(user) })
}

func (mr *MergeRequest) approved() bool {
	return !slices.ContainsFunc(mr.rules(), func(rule Rule) bool { return len(mr.approversOf(rule)) < rule.Required })
}

// Approvals returns who has approved.
func (mr *MergeRequest) Approvals() []User {
	defer mr.Project.server.lock()()
	return slices.Clone(mr.approvals)
}

// SyncApprovals makes the merge request say that approvals are being reset after a push, until done resets them.
func (mr *MergeRequest) SyncApprovals() (done func()) {
	defer mr.Project.server.lock()()
	mr.syncing = true
	return func() {
		defer mr.Project.server.lock()()
		mr.syncing, mr.approvals = false, nil
	}
}

var unauthorized = message("401 Unauthorized")

func (s *Server) approvalRoutes() {
	s.Handle("GET /projects/{id}/approval_rules", func(c *Call) (int, any) {
		if s.Tier < Premium {
			return http.StatusForbidden, forbidden
		}
		var rules []Object
		for _, rule := range c.Project.Rules {
			rules = append(rules, rule.object())
		}
		return http.StatusOK, Page(c, rules)
	})
	s.Handle("GET /projects/{id}/approvals", func(c *Call) (int, any) {
		if s.self.Level < Maintainer.Level {
			return http.StatusForbidden, forbidden
		}
		return http.StatusOK, Object{
			"reset_approvals_on_push":                        !c.Project.KeepsApprovals,
			"disable_overriding_approvers_per_merge_request": true,
			"require_reauthentication_to_approve":            c.Project.ApprovalNeedsPassword,
		}
	})
	s.Handle("GET"+mergeRequestPath+"/approval_state", func(c *Call) (int, any) {
		if s.Tier < Premium { // the Community Edition has no such route
			return http.StatusNotFound, noRoute
		}
		mr := c.MergeRequest
		var rules []Object
		for _, rule := range mr.rules() {
			object := rule.object()
			object["approved_by"] = mr.approversOf(rule)
			rules = append(rules, object)
		}
		return http.StatusOK, Object{"approval_rules_overwritten": mr.ownRules != nil, "rules": rules}
	})
	s.Handle("POST"+mergeRequestPath+"/approve", func(c *Call) (int, any) {
		var request struct{ SHA string }
		c.decode(&request)
		mr := c.MergeRequest
		switch {
		case request.SHA != "" && request.SHA != mr.head:
			return http.StatusConflict, message("SHA does not match HEAD of source branch: " + mr.head)
		case slices.Contains(mr.approvals, s.self) || mr.author == s.self || c.Project.ApprovalNeedsPassword:
			return http.StatusUnauthorized, unauthorized
		}
		mr.approvals = append(mr.approvals, s.self)
		mr.changed("approved")
		return http.StatusCreated, Object{}
	})
	s.Handle("POST"+mergeRequestPath+"/unapprove", func(c *Call) (int, any) {
		mr := c.MergeRequest
		if !slices.Contains(mr.approvals, s.self) {
			return http.StatusNotFound, message("404 Not found")
		}
		mr.approvals = slices.DeleteFunc(mr.approvals, func(user User) bool { return user == s.self })
		mr.changed("unapproved")
		return http.StatusCreated, Object{}
	})
}
