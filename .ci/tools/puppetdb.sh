# Debian's PuppetDB and Puppet's terminus for it. The tests start a server of their own, so the package
# gets no database, and its service is kept from starting, now or at boot.
if [ ! -e /usr/share/puppetdb/puppetdb.jar ] || [ ! -e /usr/lib/ruby/vendor_ruby/puppet/util/puppetdb.rb ]; then
	as_root /usr/share/debconf/fix_db.pl # a purged puppetdb leaves a template without its question
	echo 'puppetdb puppetdb/dbconfig-install boolean false' | as_root debconf-set-selections
	(
		if [ ! -e /usr/sbin/policy-rc.d ]; then
			trap 'as_root rm /usr/sbin/policy-rc.d' EXIT
			printf '#!/bin/sh\nexit 101\n' | as_root install -m 755 /dev/stdin /usr/sbin/policy-rc.d
		fi
		apt_install puppetdb puppet-terminus-puppetdb
	)
	as_root update-rc.d puppetdb disable
fi
