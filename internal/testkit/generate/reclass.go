package generate

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const (
	services  = 150
	features  = 200
	nodeRoles = 60
	clusters  = 24
)

// Inventory returns a reclass inventory in which no two nodes are alike: each
// has its own mix and order of classes, and its own values for parameters that
// those classes refer to. A larger inventory holds the nodes of a smaller one.
func Inventory(nodes int) Files {
	random := rand.New(rand.NewPCG(1, 2))
	files := Files{"classes/defaults.yml": "parameters:\n  _param:\n    domain: example.org\n" +
		"    log_level: info\n    admin: ops\n" +
		numbered("    limit%d: 1%d\n", 40) + "  system:\n    fqdn: ${_param:hostname}.${_param:domain}\n    sysctl:\n" +
		numbered("      key%d: ${_param:limit%d}\n", 40)}
	for i := range services {
		files[fmt.Sprintf("classes/service/s%d.yml", i)] = service(random, i)
	}
	for i := range features {
		s := random.IntN(services)
		files[fmt.Sprintf("classes/feature/f%d.yml", i)] = fmt.Sprintf(
			"classes:\n- service.s%d\nparameters:\n  _param:\n    s%[1]d_workers: %d\n"+
				"  s%[1]d:\n    plugins: [f%[3]d]\n    feature%[3]d:\n", s, 2+random.IntN(30), i) +
			numbered("      setting%d: ${_param:hostname}-%d\n", 8)
	}
	for i := range nodeRoles {
		files[fmt.Sprintf("classes/role/r%d.yml", i)] = "classes:\n" +
			pick(random, "- service.s%d\n", services, 20+random.IntN(30)) +
			pick(random, "- feature.f%d\n", features, 10+random.IntN(20)) +
			fmt.Sprintf("parameters:\n  system:\n    role: r%d\n", i)
	}
	for i := range clusters {
		files[fmt.Sprintf("classes/cluster/c%d.yml", i)] = "classes:\n" + pick(random, "- feature.f%d\n", features, 5) +
			fmt.Sprintf("parameters:\n  _param:\n    domain: c%d.example.org\n    vip: 10.%[1]d.255.1\n", i)
	}
	for i := range nodes {
		role, cluster := random.IntN(nodeRoles), random.IntN(clusters)
		classes := strings.SplitAfter(fmt.Sprintf("- role.r%d\n- cluster.c%d\n", role, cluster)+
			pick(random, "- feature.f%d\n", features, 1+random.IntN(8)), "\n")
		random.Shuffle(len(classes), func(a, b int) { classes[a], classes[b] = classes[b], classes[a] })
		files[fmt.Sprintf("nodes/c%d/r%d-%05d.c%[1]d.yml", cluster, role, i)] = "classes:\n- defaults\n" +
			strings.Join(classes, "") +
			fmt.Sprintf("parameters:\n  _param:\n    hostname: r%d-%05d\n    address: 10.%d.%d.%d\n",
				role, i, cluster, i/250, i%250+1) +
			pick(random, "    limit%d: "+fmt.Sprint(i)+"\n", 40, random.IntN(6)) +
			pick(random, "    s%d_port: "+fmt.Sprint(20000+i)+"\n", services, random.IntN(6))
	}
	return files
}

// service is a class of some forty leaves, a third of them with references.
func service(random *rand.Rand, i int) string {
	var text strings.Builder
	fmt.Fprintf(&text, `applications: [s%[1]d]
parameters:
  _param:
    s%[1]d_port: %[2]d
    s%[1]d_workers: 4
  firewall:
    ports:
    - ${_param:s%[1]d_port}
  s%[1]d:
    enabled: true
    bind: ${_param:address}:${_param:s%[1]d_port}
    url: https://${_param:vip}:${_param:s%[1]d_port}/v1
    workers: ${_param:s%[1]d_workers}
    plugins: [core]
    options:
`, i, 3000+i)
	for option := range 15 + random.IntN(40) {
		text.WriteString([]string{
			fmt.Sprintf("      option%d: ${_param:limit%d}\n", option, random.IntN(40)),
			fmt.Sprintf("      path%d: /var/lib/s%d/%[1]d\n", option, i),
			fmt.Sprintf("      size%d: %d\n", option, random.IntN(9000)),
			fmt.Sprintf("      check%d: {every: 30, level: '${_param:log_level}'}\n", option),
			fmt.Sprintf("      flag%d: false\n", option),
		}[random.IntN(5)])
	}
	return text.String()
}

// pick writes a line for each of count distinct numbers below limit.
func pick(random *rand.Rand, format string, limit, count int) string {
	var lines strings.Builder
	for _, number := range random.Perm(limit)[:count] {
		fmt.Fprintf(&lines, format, number)
	}
	return lines.String()
}
