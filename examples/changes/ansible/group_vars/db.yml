postgres_password: another-example-password
postgres_extensions: [pg_stat_statements]
