$shift = 1

node /^web0[12]/ {
  include "role::${facts['role']}"
  notify { 'kept': message => site::kept() }
  notify { 'limit': message => lookup('limit') + $shift }
}

node 'web03.example.org' {
  include "role::${facts['role']}"
  notify { 'listed': message => generate('/bin/cat', "${module_directory('site')}/data/listed.txt") }
}

node default {
  include "role::${facts['role']}"
  notify { 'own': message => site::own($trusted['hostname']) }
  notify { 'echo': message => generate('/bin/echo', String(lookup('retries') + 2)) }
}
