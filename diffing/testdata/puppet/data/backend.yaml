limit: 10
retries: 3
unused: 4
