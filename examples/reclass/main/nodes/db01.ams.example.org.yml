classes: [site.ams, role.db]
parameters:
  _param:
    address: 10.1.1.1
    backup_host: backup.ams.example.org
