class profile::db (String $backup_password) {
  package { 'postgresql-17':
    ensure => installed,
  }
  file { '/etc/db-backup.conf':
    mode    => '0600',
    content => "user = backup\npassword = ${backup_password}\n",
  }
}
