package secrets

import (
	"strings"
)

// A tool says where a program takes a password, other than after an option that is named like one.
type tool struct {
	// needs is a word without which the rest means something else: -p is a port, except in `docker login`.
	needs string
	// options take the password as their next word, or joined to them.
	options []string
	// spaced options take it only as their next word: -k is not the start of -keyform.
	spaced []string
	// joined options take it only joined to them: `mysql -p shop` asks for it.
	joined []string
	// logins take user:password or user%password.
	logins []string
	// after holds how many words after a subcommand the password stands. "" counts from the program's name.
	after map[string]int
	// input is set for a program that reads the password from its standard input.
	input bool
	// wraps is set for a program whose options end where those of the command that it runs begin.
	wraps bool
}

var tools = byName(map[string]tool{
	"mysql mysqldump mysqlimport mysqlshow mysqlcheck mysqlpump mysqlbinlog mysqlsh mysql_upgrade mariadb " +
		"mariadb-dump mariabackup xtrabackup innobackupex 7z 7za rar unrar": {joined: []string{"-p"}},
	"mysqladmin mariadb-admin": {joined: []string{"-p"}, after: map[string]int{"password": 1}},
	"mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat cqlsh useradd usermod groupadd " +
		"rabbitmqadmin cypher-shell mydumper myloader racadm couchbase-cli beeline twine rdesktop ncftpput ncftpget " +
		"fence_ipmilan": {options: []string{"-p"}},
	"ipmitool sqlcmd osql bcp isql tsql zip unzip mosquitto_pub mosquitto_sub":   {options: []string{"-P"}},
	"ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldapmodrdn ldapcompare": {options: []string{"-w"}},
	"snmpwalk snmpget snmpset snmpbulkwalk snmpgetnext snmptrap snmpstatus":      {options: []string{"-c", "-A", "-X"}},

	"docker podman buildah nerdctl skopeo helm az oc cf oras crane": {needs: "login", options: []string{"-p"}},

	"smbclient rpcclient smbmount net": {logins: []string{"-U", "--user"}, after: map[string]int{"user": 2}},

	"sshpass":                   {options: []string{"-p"}, wraps: true},
	"ldappasswd":                {options: []string{"-w", "-s", "-a"}},
	"slappasswd":                {options: []string{"-s"}},
	"redis-cli valkey-cli":      {options: []string{"-a"}, after: map[string]int{"AUTH": 1, "requirepass": 1}},
	"ssh-keygen":                {options: []string{"-N", "-P"}},
	"check_snmp":                {options: []string{"-C", "-A", "-X"}},
	"check_mysql check_pgsql":   {options: []string{"-p"}},
	"check_http":                {logins: []string{"-a"}},
	"check_ldap kdb5_util":      {spaced: []string{"-P"}},
	"check_redis":               {spaced: []string{"-x"}},
	"gitlab-runner":             {needs: "register", spaced: []string{"-r"}},
	"doveadm":                   {needs: "pw", spaced: []string{"-p"}},
	"ab":                        {logins: []string{"-A"}},
	"samba-tool":                {needs: "user", after: map[string]int{"create": 2, "add": 2}},
	"mkpasswd":                  {needs: "-m", after: map[string]int{"sha-512": 1, "sha-256": 1, "yescrypt": 1}},
	"--with-token":              {input: true},
	"ipa-client-install kadmin": {spaced: []string{"-w"}},
	"xfreerdp":                  {joined: []string{"/p:"}},
	"consul nomad":              {spaced: []string{"-encrypt"}},
	"mc":                        {needs: "alias", after: map[string]int{"set": 4}},
	"rootpw":                    {after: map[string]int{"": 1}},
	"pcs":                       {needs: "auth", options: []string{"-p"}},
	"openssl":                   {spaced: []string{"-k", "-K"}, after: map[string]int{"passwd": lastWord}},
	"curl":                      {logins: []string{"-u", "-U", "--user", "--proxy-user"}},
	"pro ua":                    {needs: "attach", after: map[string]int{"attach": 1}},
	"etcdctl lftp":              {logins: []string{"-u", "--user"}},
	"http https":                {logins: []string{"-a", "--auth"}},
	"rabbitmqctl":               {after: map[string]int{"add_user": 2, "change_password": 2, "authenticate_user": 2}},
	"htpasswd":                  {needs: "-b", after: map[string]int{"": lastWord}},
	"mosquitto_passwd":          {needs: "-b", after: map[string]int{"": lastWord}},
	"wpa_passphrase":            {after: map[string]int{"": 2}},
	"vault bao":                 {after: map[string]int{"login": 1, "unseal": 1}},
	"grafana-cli":               {after: map[string]int{"reset-admin-password": 1}},
	"ConvertTo-SecureString":    {after: map[string]int{"": 1}},
	"chpasswd passwd kinit":     {input: true},
	"smbpasswd saslpasswd2":     {input: true},
	"cryptsetup vncpasswd":      {input: true},
	"--password-stdin --stdin":  {input: true},
	"sudo":                      {needs: "-S", input: true},
})

// lastWord stands in tool.after for the last word that is no option.
const lastWord = -1

func byName(groups map[string]tool) map[string]tool {
	tools := map[string]tool{}
	for names, t := range groups {
		for name := range strings.FieldsSeq(names) {
			tools[name] = t
		}
	}
	return tools
}

// toolNamed looks up the program that word runs. /var/lib/mysql is a folder, and runs none.
func toolNamed(word string) (tool, bool) {
	slash := strings.LastIndexByte(word, '/')
	folder := word[:slash+1]
	if folder != "" && folder != "./" && !hasEnding(folder, []string{"bin/", "plugins/", "$/"}) {
		return tool{}, false
	}
	t, found := tools[strings.TrimSuffix(word[slash+1:], ".exe")]
	return t, found
}
