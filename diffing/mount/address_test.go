package mount_test

import (
	"testing"

	"fleetdiff/diffing/mount"
)

func parse(t *testing.T, text string) mount.Address {
	t.Helper()
	address, err := mount.ParseAddress(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return address
}

func TestOnlyPlainAddressesAreRead(t *testing.T) {
	for _, text := range []string{
		"", "lib", "ext::sh -c true", "-oOption:x", "ssh://-oOption/x", "ssh://-user@git.example.org/x", "host:-x",
		"ftp://git.example.org/x", "https://git.example.org", "https://git.example.org/a/../b",
		"https://git.example.org/a/%2e%2e/b", "https://git.example.org/a/%252e%252e/b", "https://git.example.org/a?b",
		"https://other.example#.example.org/a", `https://git.example.org/a\b`, "https://git.example.org/a\nb",
		"file://other.example/a",
	} {
		if address, err := mount.ParseAddress(text); err == nil {
			t.Errorf("%q was read as %s", text, address)
		}
	}
}

func TestRelativeURLsStayOnTheirHost(t *testing.T) {
	for _, c := range [][3]string{
		{"https://job:token@git.example.org/ops/fleet.git", "../lib.git", "https://git.example.org/ops/lib.git"},
		{"git@git.example.org:ops/fleet.git", "../../shared/lib", "git@git.example.org:shared/lib"},
		{"ssh://me@git.example.org:29418/fleet/", "./lib", "ssh://me@git.example.org:29418/fleet/lib"},
		{"/srv/git/fleet", "../lib", "/srv/git/lib"},
		{"https://git.example.org/ops/fleet", "../../../other.example/lib", ""},
	} {
		got, err := parse(t, c[0]).Join(c[1])
		if (err != nil) != (c[2] == "") || err == nil && got.String() != c[2] {
			t.Errorf("%s from %s is %s, %v", c[1], c[0], got, err)
		}
	}
}

func TestAddressesOnAServer(t *testing.T) {
	for text, want := range map[string]string{
		"https://GIT.example.org/r/ops/lib.git/": "ops/lib", "git@git.example.org:ops/lib.git": "ops/lib",
		"ssh://git.example.org:29418/ops/lib": "ops/lib", "https://git.example.org/rr/lib": "",
		"https://git.example.org:8443/r/ops/lib": "", "https://git.example.org@other.example/r/ops/lib": "",
		"/r/ops/lib": "",
	} {
		if got, found := parse(t, text).On("https://git.example.org/r/"); found != (want != "") ||
			found && got != want {
			t.Errorf("%s is %q, %t", text, got, found)
		}
	}
}

func TestAGlobOfProjectsAllowsNoURL(t *testing.T) {
	address := parse(t, "https://git.example.org/formulas/ntp.git")
	for glob, want := range map[string]bool{
		"**": false, "**/ntp": false, "https://git.example.org/*": false, "https://git.example.org/formulas/*": true,
		"https://git.example.org/formulas/ntp": true, "https://git.example.org/formulas/*.git": true,
	} {
		if address.Matches([]string{glob}) != want {
			t.Errorf("%s: want %t", glob, want)
		}
	}
}
