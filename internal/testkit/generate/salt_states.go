package generate

import "strings"

// StatesFolder is where the states of SaltTree put all their files.
const StatesFolder = "/opt/site"

// saltStates returns the states of SaltTree. They use two environments, a formula in a further root, includes,
// extend and exclude, each kind of requisite and of content, and the tree's own module, renderer and grain.
func saltStates() Files {
	files := Files{
		"salt/_grains/tier.py": "def tier():\n    return {'tier': 'gold' if '00' in __opts__['id'] else 'plain'}\n",
		"salt/_renderers/names.py": "def render(data, *args, **kwargs):\n" +
			"    return {name: {'pkg.installed': []} for name in data.read().split()[1:]}\n",
		"salt/common/tools.sls": "#!names\ncurl\njq\ntmux\n",
		"salt/common/init.sls":  "include:\n  - .tools\n  - .users\n  - .system\n  - ssh\n  - ntp\n",
		"salt/common/users.sls": saltUsers, "salt/common/system.sls": saltSystem,
		"salt/common/files/motd": "{{ pillar.motd }}\n" +
			"Rack {{ salt['site.rack'](grains.id) }}, {{ grains.tier }}\n",
		"salt/common/files/issue":              "Authorised use only, 24 hours a day\n",
		"salt/common/files/issue.nyc":          "Authorized use only, 24 hours a day\n",
		"salt/common/profile.d/site.sh":        "export SITE={{ grains.site }} UMASK={{ umask_of_site }}\n",
		"salt/common/profile.d/deep/limits.sh": "ulimit -n {{ pillar.system.limits.nofile }}\n",
		"salt/common/profile.d/notes.bak":      "Left out by 1 pattern\n",
		"salt/macros.jinja": "{% macro header(name) %}# {{ name }}, from Salt, edition 1{% " +
			"endmacro %}\n",
		"salt/ssh/init.sls":                  saltSSH,
		"salt/ssh/sshd_config":               "Port {{ port }}\nMaxAuthTries {{ tries }}\n# {{ mode }} {{ name }}\n",
		"salt/frontend.sls":                  saltFrontend,
		"salt/minimal.sls":                   "exclude:\n  - id: tmux\n  - sls: ntp.check\n",
		"formulas/ntp-formula/ntp/init.sls":  saltNTP,
		"formulas/ntp-formula/ntp/check.sls": "ntpstat:\n  pkg.installed:\n    - version: '1.2'\n",
		"formulas/ntp-formula/ntp/ntp.conf": "{% for server in pillar.ntp.servers -%}\nserver {{ server }}\n" +
			"{% endfor %}",
		"environments/canary/probe.sls":         saltProbe,
		"environments/canary/files/probe.jinja": "interval = {{ grains.num_cpus * 5 }}\n",
	}
	top := "base:\n  '*':\n    - common\n  frontends:\n    - match: nodegroup\n    - frontend\n" +
		"  'I@packages:manager:dnf':\n    - minimal\n"
	for _, role := range roles {
		top += "  'G@roles:" + role + "':\n    - " + role + "\n"
		for name, text := range saltRoleStates {
			files["salt/"+role+"/"+strings.ReplaceAll(name, "ROLE", role)] = strings.ReplaceAll(text, "ROLE", role)
		}
		files["salt/"+role+"/defaults.yaml"] = "log_level: 2\nplugins:\n" + numbered("  plugin%d: %d\n", 6)
	}
	files["salt/top.sls"] = top + "canary:\n  'web001.ams':\n    - probe\n"
	for name, text := range files {
		files[name] = strings.ReplaceAll(text, "FOLDER", StatesFolder)
	}
	return files
}

const saltUsers = `{% for name, user in pillar.users.items() %}
{{ name }}:
  user.present:
    - uid: {{ user.uid }}
    - groups: {{ user.groups | json }}

sudo-{{ name }}:
  file.managed:
    - name: FOLDER/sudoers.d/{{ name }}
    - contents:
        - {{ name }} ALL=(ALL) ALL
        - Defaults:{{ name }} timestamp_timeout=5
    - makedirs: true
    - mode: 440
    - dir_mode: 750
    - require:
        - user: {{ name }}
{% endfor %}
`

const saltSystem = `FOLDER/motd:
  file.managed:
    - source: salt://common/files/motd
    - template: jinja

FOLDER/issue:
  file.managed:
    - source:
        - salt://common/files/issue.{{ grains.site }}
        - salt://common/files/issue

FOLDER/profile.d:
  file.recurse:
    - source: salt://common/profile.d
    - template: jinja
    - exclude_pat: '*.bak'
    - defaults: {umask_of_site: 27}

FOLDER/network.json:
  file.serialize:
    - dataset_pillar: network
    - serializer: json

FOLDER/firewall.yaml:
  file.serialize:
    - dataset: {{ pillar.firewall | json }}

reload-firewall:
  cmd.run:
    - name: firewall reload --wait 3
    - onchanges:
        - file: FOLDER/firewall.yaml

base-packages:
  pkg.installed:
    - names: [less, rsync, strace]
    - order: 1
`

const saltSSH = `sshd_config:
  file.managed:
    - name: FOLDER/sshd_config
    - source: salt://ssh/sshd_config
    - template: jinja
    - mode: '0600'
    - defaults: {port: 22, tries: 6}
    - context: {tries: 3}
    - watch_in:
        - service: sshd

sshd:
  service.running:
    - enable: true
`

const saltNTP = `include:
  - .check

ntp:
  pkg.installed: []
  file.managed:
    - name: FOLDER/ntp.conf
    - source: salt://{{ slspath }}/ntp.conf
    - template: jinja
  service.running:
    - require:
        - pkg: ntp
    - listen:
        - file: ntp
`

const saltFrontend = `include:
  - ssh

extend:
  sshd_config:
    file.managed:
      - context: {port: 2222}

FOLDER/chain.pem:
  file.managed:
    - contents_pillar: tls:chain
`

const saltProbe = `FOLDER/probe.ini:
  file.managed:
    - source: salt://files/probe.jinja
    - template: jinja
`

var saltRoleStates = Files{
	"init.sls": "include:\n  - .config\n  - .service\n",
	"map.jinja": `{% import_yaml 'ROLE/defaults.yaml' as defaults %}
{% set settings = salt['pillar.get']('ROLE', defaults, merge=True) %}
`,
	"config.sls": `{% from 'ROLE/map.jinja' import settings with context %}
{{ settings.package }}:
  pkg.installed

ROLE-config:
  file.managed:
    - name: FOLDER/ROLE/ROLE.conf
    - source: salt://ROLE/files/ROLE.conf.jinja
    - template: jinja
    - makedirs: true
    - require:
        - pkg: {{ settings.package }}
{% for plugin, level in settings.plugins.items() %}
FOLDER/ROLE/{{ plugin }}.conf:
  file.managed:
    - source: salt://ROLE/files/plugin.jinja
    - template: jinja
    - context: {level: {{ level }}}
    - use:
        - file: ROLE-config
{% endfor %}
`,
	"service.sls": `ROLE-service:
  service.running:
    - name: ROLE
    - watch:
        - file: FOLDER/ROLE/*
    - require:
        - sls: ROLE.config
`,
	"files/ROLE.conf.jinja": `{% from 'ROLE/map.jinja' import settings with context -%}
{% from 'macros.jinja' import header -%}
{{ header('ROLE') }}
backlog 128
workers {{ settings.workers }}
log_level {{ settings.log_level }}
login {{ settings.password }}
{% for name, option in settings.options | dictsort -%}
{{ name }} {{ option }}
{% endfor -%}
`,
	"files/plugin.jinja": "level = {{ level }}\ntimeout = 30\n",
}
