classes:
  - base
  - service.shop_database
applications: [postgresql]
parameters:
  postgresql:
    port: ${_param:shop_db_port}
    max_connections: 200
    allow_from: ${_param:network}
    archive_to: ${_param:backup_host}
    users:
      shop:
        password: ${_param:shop_db_password}
