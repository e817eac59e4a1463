class profile::lb {
  package { 'haproxy':
    ensure => installed,
  }
  -> file { '/etc/haproxy/pool.d':
    ensure  => directory,
    recurse => true,
    purge   => true,
  }
  ~> service { 'haproxy':
    ensure => running,
  }
  package { 'stunnel4':
    ensure => purged,
  }

  Profile::Lb::Member <<| |>> ~> Service['haproxy']
}
