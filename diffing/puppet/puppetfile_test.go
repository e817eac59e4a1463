package puppet

import "testing"

func TestOnlyAPuppetfileThatPinsEveryModuleIsKeptPastTheDay(t *testing.T) {
	const pins = "# mod 'old'\nmod 'puppetlabs/stdlib', '9.4.1'\nmod 'ntp',\n  git: 'https://example.org/ntp',\n" +
		"  tag: 'v1'\n"
	for more, want := range map[string]bool{
		"":                                      true,
		"mod 'puppetlabs/apt'\n":                false,
		"%w[a b].each { |name| mod name }\n":    false,
		"instance_eval(File.read('modules'))\n": false,
	} {
		if got := isPinned(pins + more); got != want {
			t.Errorf("with %q: got %t", more, got)
		}
	}
}
