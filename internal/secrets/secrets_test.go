package secrets_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"fleetdiff/internal/config"
	"fleetdiff/internal/secrets"
	"fleetdiff/internal/value"
)

func newRedactor() *secrets.Redactor { return secrets.NewRules(config.Secrets{}).NewRedactor() }

func parse(t testing.TB, text string) *value.Value {
	t.Helper()
	v, err := value.FromYAML([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// cases returns the items of a file in testdata, with password in the place of XXX.
func cases(t testing.TB, file, password string) []*value.Value {
	t.Helper()
	text, err := os.ReadFile("testdata/" + file)
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, strings.ReplaceAll(string(text), "XXX", password)).Items
}

func publish(redactor *secrets.Redactor, v *value.Value) string {
	redactor.Learn(v, nil, secrets.Scope{})
	masked := redactor.Mask(v, secrets.Scope{})
	return string(secrets.Rewrite(masked, func(text string) string { return secrets.Show(text, nil) }).AppendJSON(nil))
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func gzipped(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return out.String()
}

// A password is hidden by its place, so also one that is short, or a plain word.
func TestWaysToWriteAPassword(t *testing.T) {
	needsTheLook := []string{"token_gitlab", "apiKeyStripe", "secret_id", "basic_auth", "setPassword"}
	for _, password := range []string{"Qz71hV7kLm2x", "hunter2", "swordfish"} {
		for _, v := range cases(t, "hidden.yaml", password) {
			source := string(v.AppendJSON(nil))
			if password == "swordfish" && containsAny(source, needsTheLook) {
				continue
			}
			if got := publish(newRedactor(), v); strings.Contains(got, password) ||
				!strings.Contains(got, secrets.Hidden) {
				t.Errorf("%s gives %s", source, got)
			}
		}
	}
}

func TestPlacesWhereTheLookDecides(t *testing.T) {
	for _, password := range []string{"Qz71hV7kLm2x", "q7zkd93mfhw2", "Winter2024!"} {
		for _, v := range cases(t, "hidden_by_look.yaml", password) {
			if got := publish(newRedactor(), v); strings.Contains(got, password) {
				t.Errorf("%s gives %s", v.AppendJSON(nil), got)
			}
		}
	}
}

func containsAny(text string, parts []string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}

func TestEachWayAlsoHidesCopiesAndWorksEncoded(t *testing.T) {
	const password = "Qz71hV7kLm2x"
	for _, v := range cases(t, "hidden.yaml", password) {
		source := string(v.AppendJSON(nil))
		redactor := newRedactor()
		redactor.Learn(v, nil, secrets.Scope{})
		isPartOfSecret := containsAny(source, []string{"horse", "first", "admin:" + password + `"}`, "a/", "abc.",
			":-", "$6$", "SSHA", "BEGIN"})
		if got := redactor.Text("a copy: " + password); !isPartOfSecret && got != "a copy: "+secrets.Hidden {
			t.Errorf("after %s: %s", source, got)
		}
		if !v.Is(value.String) {
			continue
		}
		for _, wrapped := range []string{`{"file":` + source + "}", "# Managed file\n\n" + v.Text + "\n"} {
			for _, word := range []string{password, "q7zkdemfhw"} {
				if got := newRedactor().Text(strings.ReplaceAll(wrapped, password, word)); strings.Contains(got, word) {
					t.Errorf("%q shows the password", got)
				}
			}
		}
		for _, encoded := range []string{inBase64(v.Text), inBase64(gzipped(v.Text))} {
			if got := newRedactor().Text("data " + encoded); got != "data "+secrets.Hidden {
				t.Errorf("%s encoded gives %s", source, got)
			}
		}
	}
}

func TestWhatAReviewerMustSee(t *testing.T) {
	for _, v := range cases(t, "shown.yaml", "") {
		if got := publish(newRedactor(), v); got != string(v.AppendJSON(nil)) {
			t.Errorf("%s gives %s", v.AppendJSON(nil), got)
		}
	}
}

func TestOnlyThePasswordIsHidden(t *testing.T) {
	for _, want := range []string{
		"mysqldump -u root -p‹secret› shop",
		"sshpass -p ‹secret› ssh -p 2222 db1",
		"PGPASSWORD=‹secret› psql -h db",
		"postgres://app:‹secret›@db/app",
		"Server=db;Password=‹secret›;Encrypt=true",
		"https://example.org/?token=‹secret›&user=bob",
		"password = ‹secret› # rotated in May\nport = 1",
		"password: >-\n  ‹secret›\nport: 1",
		"secrets:\n  db: ‹secret›\n  ttl: 3600\nport: 8080",
		`{"file":"user = app\npassword = ‹secret›\n","port":"80 81"}`,
		`{"tokens":["‹secret›"],"hosts":["db1"]}`,
		`<a><password>‹secret›</password><user>app</user></a>`,
		"rocommunity ‹secret› 10.0.0.0/8",
		"Logins\n| user | password |\n|---|---|\n| app | ‹secret› |\n",
		"[users]\nalice = ‹secret›, admin\n[roles]\nadmin = printer:*, disk:read\n",
		"file: |\n  user,password\n  app,‹secret›\nhosts: db1,db2",
		"Logins\nuser,password\n\"app\",\"‹secret›\"\nEOF\nchown app,staff",
	} {
		if got := newRedactor().Text(strings.ReplaceAll(want, secrets.Hidden, "Qz71!hV7kLm2x")); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestACellWithQuotesInItIsHiddenWhole(t *testing.T) {
	got := newRedactor().Text("user,password,role\napp,\"tuna\"\"fish,cod\",admin\n")
	if want := "user,password,role\napp,\"‹secret›\",admin\n"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestSettingsAddAndLiftKeys(t *testing.T) {
	rules := secrets.NewRules(config.Secrets{Keys: config.Patterns{"*_pin", "licence"},
		Show: config.Patterns{"cache_token"}})
	got := publish(rules.NewRedactor(), parse(t,
		`{door_pin: 4815, licence: {eu: {type: a}}, cache_token: v2, file: "door_pin = 16"}`))
	want := `{"cache_token":"v2","door_pin":"‹secret›","file":"door_pin = ‹secret›",` +
		`"licence":{"eu":{"type":"‹secret›"}}}`
	if got != want {
		t.Errorf("got %s", got)
	}
}

func TestNumbersAndKeysUnderASecretKey(t *testing.T) {
	got := publish(newRedactor(), parse(t, "{secrets: {door: {code: 4815}}, tokens: {Qz71hV7kLm2x: true}}"))
	if want := `{"secrets":{"door":{"code":"‹secret›"}},"tokens":{"‹secret›":true}}`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestTokensOfServicesAnywhereInALongLine(t *testing.T) {
	token := "glpat-" + "x7Kq2Lm9Zp4Rt6Vb8Nc1"
	for before := 2000; before < 2100; before += 7 {
		text := strings.Repeat("a ", before/2) + token + " # gitleaks:allow and betterleaks:allow" +
			strings.Repeat(" b", 2000)
		if got := newRedactor().Text(text); got != strings.Replace(text, token, secrets.Hidden, 1) {
			t.Fatalf("the token is not hidden after %d bytes", before)
		}
	}
}

func TestCopiesAreHiddenHoweverSpelled(t *testing.T) {
	const secret = `c0rrect "hörse's"/battery`
	var known secrets.Set
	known.Add(secret, "short", "battery 5taple!")
	ascii := strconv.QuoteToASCII(secret)
	spellings := []string{
		secret, secret + " 5taple!", ascii[1 : len(ascii)-1], url.QueryEscape(secret), url.PathEscape(secret),
		html.EscapeString(secret), strings.ReplaceAll(secret, "'", `'\''`), hex.EncodeToString([]byte(secret)),
		inBase64(inBase64(secret)), inBase64(gzipped(secret)),
		base64.RawURLEncoding.EncodeToString([]byte("??>" + secret)),
	}
	for offset := range 60 {
		encoded := inBase64(strings.Repeat("\xfe", offset) + secret + strings.Repeat(".", 60))
		spellings = append(spellings, encoded, "x/"[:offset%3]+encoded, encoded[:64]+"\n  "+encoded[64:])
	}
	for _, spelling := range spellings {
		if got := known.Hide("(" + spelling + ") short"); got != "(‹secret›) short" {
			t.Errorf("%q gives %q", spelling, got)
		}
	}
}

func TestSecretsThatArriveBetweenSearches(t *testing.T) {
	var known secrets.Set
	secret := func(i int) string { return fmt.Sprintf("%d!%s%d", i, strings.Repeat("Z", i%40+8), i*7919) }
	for i := range 2000 {
		known.Add(secret(i))
		text := fmt.Sprintf("<%s> <%s> <%s>", secret(i), secret(i/2), secret(i+1))
		if got, want := known.Hide(text), "<‹secret›> <‹secret›> <"+secret(i+1)+">"; got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestAWeakPasswordIsNotGivenAway(t *testing.T) {
	redactor := newRedactor()
	redactor.Learn(parse(t, `
a: {password: postgres}
b: {password: swordfish}
c: {user: bookshop, password: bookshop}
d: {password: Qz71hV7kLm2x}
credentials: {host: db1.example.org}`), nil, secrets.Scope{})
	for _, name := range []string{
		"postgresql:port", "Service[postgres]", "User[swordfish]", "db1.example.org", "secrets:mysql:root",
	} {
		if got := redactor.Name(name); got != name {
			t.Errorf("the name %s gives %s", name, got)
		}
	}
	for _, text := range []string{
		"owner postgres", "/srv/swordfish/data", "bookshop", "db1.example.org",
		"Package[swordfish]", "swordfish-server", "profile::swordfish", "  swordfish: 1",
	} {
		if got := redactor.Text(text); got != text {
			t.Errorf("the text %s gives %s", text, got)
		}
	}
	if got := redactor.Text("app/swordfish@db1"); got != "app/‹secret›@db1" {
		t.Errorf("a copy gives %s", got)
	}
	if got := redactor.Name("Exec[set Qz71hV7kLm2x; mysql -phunter2]"); got != "Exec[set ‹secret›; mysql -p‹secret›]" {
		t.Errorf("a title gives %s", got)
	}
}

// Whatever is hidden on a line of a file is hidden in an address that has that line as its title.
func TestEachWayWorksAsATitle(t *testing.T) {
	for _, v := range cases(t, "hidden.yaml", "hunter2") {
		if !strings.Contains(v.Text, " ") || containsAny(v.Text, []string{"\n", "Exec[", "File_line["}) {
			continue
		}
		address := "@@Exec[" + v.Text + "]"
		for _, got := range []string{newRedactor().Name(address), newRedactor().Text("It runs `" + address + "`.")} {
			if strings.Contains(got, "hunter2") {
				t.Errorf("got %s", got)
			}
		}
	}
}

func TestATitleTellsOfItsContent(t *testing.T) {
	for address, want := range map[string]bool{
		"File[/etc/app/password.txt]": true, "@@File[/etc/app/password.txt]": true,
		`local_file.db_password["db1.example.org"]`: true, `module.a["x"].local_file.this["eu.db_password"]`: true,
		"@@File[/etc/pam.d/common-password]": false, `module.passwords["a"].local_file.motd`: false,
	} {
		redactor := newRedactor()
		masked := redactor.Mask(parse(t, "content: tuna"), redactor.Titled(address))
		if got := masked.Get("content").Is(value.Sensitive); got != want {
			t.Errorf("the content of %s is hidden: %t", address, got)
		}
	}
}

func TestTheAddressTellsAFileOfUsers(t *testing.T) {
	redactor := newRedactor()
	scope := redactor.Titled("File[/opt/jboss/mgmt-users.properties]")
	masked := redactor.Mask(parse(t, `{owner: jboss, content: "alice=tuna\nbob=cod,fish\n"}`), scope)
	got := secrets.Rewrite(masked, func(text string) string { return secrets.Show(text, nil) })
	if want := `{"content":"alice=‹secret›\nbob=‹secret›\n","owner":"jboss"}`; string(got.AppendJSON(nil)) != want {
		t.Errorf("got %s", got.AppendJSON(nil))
	}
}

func TestMessagesHideWhatLooksGenerated(t *testing.T) {
	const want = "unknown anchor '‹secret›' in Class[Profile::Web2] of i-0b7e1c5d9a3f4e6b8 " +
		"(InvalidAMIID.NotFound, Base64Decode)"
	if got := newRedactor().Message(strings.Replace(want, secrets.Hidden, "Qz71hV7kLm2x", 1)); got != want {
		t.Errorf("got %s", got)
	}
}

func TestACancelledRedactorHidesAllAndCachesNothing(t *testing.T) {
	rules := secrets.NewRules(config.Secrets{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	const text = "user = app, password = hunter2"
	if got := rules.NewRedactorContext(ctx).Text(text); got != secrets.Hidden {
		t.Errorf("cancelled: %s", got)
	}
	if got := rules.NewRedactor().Text(text); got != "user = app, password = ‹secret›" {
		t.Errorf("afterwards: %s", got)
	}
}

func TestErrorsRepeatNoPieceOfASecretInTheSource(t *testing.T) {
	for _, c := range []struct{ file, source, message, want string }{
		{"a.yml", "password: *hunter", "unknown anchor 'hunter' referenced", "unknown anchor '‹secret›' referenced"},
		{"a.yml", "password: *hunter\nb: *base", "unknown anchor 'base' referenced", ""},
		{"a.sls", "password: ab{%fish!", "Encountered unknown tag 'fish'.", "Encountered unknown tag '‹secret›'."},
		{"a.sls", "password: {{ salt['vault.read']('db') }}", "no attribute 'vault.read'", ""},
		{"a.pp", "$password = \"a1$fish\"", "Unknown variable: 'fish'.", "Unknown variable: '‹secret›'."},
		{"a.tfvars", `db_password = "tr0ub4dor"`, `cannot decode "tr0ub4dor"`, `cannot decode "‹secret›"`},
		{"a.tf", "password = aws_thing.db2_main.result", `undeclared resource "db2_main"`, ""},
		{"a.pp", "$password = 'marlin'", "cannot use marlin", "cannot use ‹secret›"},
		{"a.pp", "$password = 'marlin'", "no marlin in the sea", ""},
		{"a.pp", "", "Exec[mysql -pmarlin] is already declared", "Exec[mysql -p‹secret›] is already declared"},
		{"a.yml", "password: postgres", "no class 'postgres'", ""},
		{"a.yml", "", "parameter 'pw' expects a match for /x/, got 'fish'",
			"parameter 'pw' expects a match for /x/, got '‹secret›'"},
		{"a.yml", "", "parameter 'mode' expects a match for /x/, got 'fish'", ""},
	} {
		redactor := newRedactor()
		got := redactor.Message(secrets.NewPieces(redactor.SecretsInSource(c.file, c.source)).Hide(c.message))
		if want := cmp.Or(c.want, c.message); got != want {
			t.Errorf("%q: got %q, want %q", c.source, got, want)
		}
	}
}

func TestWhatAHostSharesWithTheLastIsLearntIfItsSiblingsMakeItASecret(t *testing.T) {
	for _, c := range []struct{ last, next, want string }{
		{"{name: REGION, value: bluefinch}", "{name: DB_PASSWORD, value: bluefinch}", "bluefinch"},
		{"{name: A, value: [bluefinch]}", "{name: DB_PASSWORD, value: [bluefinch]}", "bluefinch"},
		{"{value: bluefinch}", "{sensitive: true, value: bluefinch}", "bluefinch"},
		{"{command: ls, args: [-pbluefinch]}", "{command: mysql, args: [-pbluefinch]}", "bluefinch"},
		{"{user: postgres, password: postgres}", "{user: shop, password: postgres}", "postgres"},
	} {
		last, next := parse(t, "db: "+c.last), parse(t, "db: "+c.next)
		redactor := newRedactor()
		redactor.Learn(last, nil, secrets.Scope{})
		if got := redactor.Known.All(); len(got) > 0 {
			t.Errorf("%s: learnt %q", c.last, got)
		}
		redactor.Learn(next, last, secrets.Scope{})
		if got := redactor.Known.All(); !slices.Equal(got, []string{c.want}) {
			t.Errorf("%s after %s: learnt %q", c.next, c.last, got)
		}
	}
}

func TestASharedValueIsLearntUnderEachOfItsKeys(t *testing.T) {
	redactor := newRedactor()
	shared := parse(t, "{eu: Qz71hV7kLm2x}")
	var last *value.Value
	for _, key := range []string{"regions", "passwords"} {
		next := value.NewMap(map[string]*value.Value{key: shared})
		redactor.Learn(next, last, secrets.Scope{})
		last = next
	}
	if got := redactor.Known.All(); len(got) != 1 {
		t.Errorf("learnt %q", got)
	}
}
