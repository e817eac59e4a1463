classes:
  - base
  - service.shop_database
applications: [postgresql]
parameters:
  postgresql:
    port: ${_param:shop_db_port}
    max_connections: 200
    allow_from: ${_param:network}
    users:
      alice:
        superuser: true
      shop:
        password: ${_param:shop_db_password}
