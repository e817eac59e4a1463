// Package generate makes fleets of any size for tests and benchmarks. The same arguments give the same files.
package generate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Files maps the paths of a repository to their content.
type Files = map[string]string

var (
	roles = []string{"web", "db", "cache", "queue", "proxy", "build", "search", "mail"}
	sites = []string{"ams", "fra", "nyc"}
)

// SaltTree returns a pillar tree, states and the saved grains of so many minions. The pillar
// uses glob, grain, compound, list and nodegroup matches, map imports, macros,
// includes of every form and a custom module.
func SaltTree(minions int) Files {
	files := Files{
		".fleetdiff.yml": "salt:\n  master_config: [master]\n  file_roots: " +
			strings.ReplaceAll(saltRoots, "REPO/", ""),
		"master":                "nodegroups:\n  frontends: 'G@roles:web or G@roles:proxy'\n",
		"README.md":             "A generated Salt tree.\n",
		"salt/_modules/site.py": "def rack(name):\n    return 'r%d' % (sum(name.encode()) % 7)\n",
		"pillar/common/init.sls": "include:\n  - .ntp\n  - users.*\n  - common.limits:\n" +
			"      key: system:limits\n      defaults:\n        files: 4096\n\nmotd: Managed by Salt\n",
		"pillar/common/ntp.sls": "ntp:\n  servers:\n{%- for i in range(3) %}\n" +
			"    - ntp{{ i }}.{{ grains['site'] }}.example.org\n{%- endfor %}\n",
		"pillar/common/limits.sls": "nofile: {{ files * grains['num_cpus'] }}\n",
		"pillar/macros.jinja": "{% macro rule(port, source) -%}\n" +
			"{port: {{ port }}, source: '{{ source }}'}\n{%- endmacro %}\n",
		"pillar/os/debian.sls": "packages:\n  manager: apt\n  release: {{ grains['osrelease'] | json }}\n",
		"pillar/os/redhat.sls": "packages:\n  manager: dnf\n  epel: yes\n",
		"pillar/large.sls":     "sysctl:\n  vm.nr_hugepages: {{ salt['grains.get']('mem_total') // 64 }}\n",
		"pillar/frontend/init.sls": "tls:\n  rack: {{ salt['site.rack'](grains['id']) }}\n  chain: |\n" +
			"    {% filter indent(4) %}{% include 'frontend/chain.txt' %}{% endfilter %}\n",
		"pillar/frontend/chain.txt": "first certificate\nsecond certificate\n",
		"pillar/canary.sls": "#!py\n\ndef run():\n" +
			"    return {'canary': {'cores': __grains__['num_cpus'], 'ratio': 0.25}}\n",
		"pillar/retired.sls":            "retired: true\n",
		"pillar/hosts/web001_ams.sls":   "motd: The first web server\nweb:\n  workers: 64\n",
		"pillar/overrides/db.fra.jinja": "  replica_of: db002.ams\n",
	}
	maps.Copy(files, saltStates())
	top := saltTop
	for i, role := range roles {
		top += fmt.Sprintf("  'roles:%s':\n    - match: grain\n    - %s\n", role, role)
		named := strings.NewReplacer("ROLE", role, "PORT", fmt.Sprint(8000+i))
		files["pillar/"+role+"/init.sls"] = named.Replace(saltRole)
		files["pillar/"+role+"/map.jinja"] = named.Replace(saltMap)
		files["pillar/"+role+"/defaults.yaml"] = named.Replace("port: PORT\nworkers: 4\noptions:\n") +
			numbered("  option%d: %d\n", 25)
		files["pillar/"+role+"/monitoring.sls"] = named.Replace("monitoring:\n  ROLE:\n") +
			numbered("    check%d: {every: %d}\n", 10)
		files["pillar/users/"+role+"_team.sls"] = named.Replace(
			"users:\n  ROLE-admin:\n    uid: PORT\n    groups: [adm, ROLE]\n")
	}
	for i, site := range sites {
		files["pillar/sites/"+site+".sls"] = fmt.Sprintf(
			"network:\n  gateway: 10.%d.0.1\n  search: [%s.example.org]\n", i, site)
	}
	files["pillar/top.sls"] = top + "  '*.*':\n    - ignore_missing: true\n" +
		"    - hosts.{{ grains['id'] | replace('.', '_') }}\n"
	for i := range minions {
		role, site := roles[i%len(roles)], sites[i%len(sites)]
		name := fmt.Sprintf("%s%03d.%s", role, i+1, site)
		files["grains/"+name+".json"] = fmt.Sprintf(
			`{"id": %q, "roles": [%q], "site": %q, "os_family": %q, "osrelease": "%d", `+
				`"num_cpus": %d, "mem_total": %d}`+"\n",
			name, role, site, []string{"Debian", "RedHat"}[i%5/3], 9+i%4, 2<<(i%4), 4096<<(i%7%4))
	}
	return files
}

// numbered repeats a line that has two places for its number.
func numbered(format string, count int) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, format, i, i)
	}
	return lines.String()
}

const saltTop = `base:
  '*':
    - common
    - sites.{{ grains['site'] }}
  'os_family:Debian':
    - match: grain
    - os.debian
  'G@os_family:RedHat and not build*':
    - os.redhat
  'P@mem_total:(16384|32768) and ( db* or search* )':
    - large
  frontends:
    - match: nodegroup
    - frontend
  'web001.ams,db002.fra':
    - match: list
    - canary
`

const saltMap = `{% import_yaml 'ROLE/defaults.yaml' as defaults %}
{% set ROLE = salt['grains.filter_by']({
    'Debian': {'package': 'ROLE-server', 'config': '/etc/ROLE/ROLE.conf'},
    'RedHat': {'package': 'ROLEd', 'config': '/etc/ROLEd.conf'},
}) %}
{% do salt['defaults.merge'](ROLE, defaults) %}
`

const saltRole = `{% from 'ROLE/map.jinja' import ROLE with context %}
{% from 'macros.jinja' import rule %}
include:
  - .monitoring

ROLE:
  package: {{ ROLE.package }}
  config: {{ ROLE.config }}
  workers: {{ ROLE.workers * grains['num_cpus'] }}
  options: {{ ROLE.options | yaml }}
  password: ROLE-secret-{{ grains['site'] }}
{% include 'overrides/ROLE.' ~ grains['site'] ~ '.jinja' ignore missing %}

firewall:
  ROLE: {{ rule(ROLE.port, '10.0.0.0/8') }}
`

// Minions lists the minions that have a file in grains/.
func Minions(files Files) []string {
	var names []string
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if name, found := strings.CutPrefix(file, "grains/"); found {
			names = append(names, strings.TrimSuffix(name, ".json"))
		}
	}
	return names
}

// SaltCall returns the command with which Salt itself calls a function for a minion, such as
// pillar.items, on the files checked out in repo, and what it needs in the folder conf.
// Run it without a network: it collects the machine's own grains too.
func SaltCall(repo, conf, minion, function string, files Files) (line []string, config Files) {
	roots := strings.ReplaceAll(saltRoots, "REPO", repo)
	return []string{"salt-call", "--config-dir", conf, "--local", "--out=json", function}, Files{
		"minion": fmt.Sprintf(saltMinion, conf, minion, repo, roots) + files["master"],
		"grains": files["grains/"+minion+".json"],
	}
}

const saltRoots = `{base: ['REPO/salt', 'REPO/formulas/ntp-formula'], canary: ['REPO/environments/canary']}`

const saltMinion = `root_dir: %s
id: %s
enable_fqdns_grains: false
metadata_server_grains: false
pillar_mask_output: false
pillar_roots: {base: ['%[3]s/pillar']}
file_roots: %[4]s
module_dirs: ['%[3]s/salt/_modules']
grains_dirs: ['%[3]s/salt/_grains']
render_dirs: ['%[3]s/salt/_renderers']
`
