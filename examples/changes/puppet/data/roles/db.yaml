profile::db::backup_password: another-made-up-password
