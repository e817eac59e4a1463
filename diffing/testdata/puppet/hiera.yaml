version: 5
hierarchy:
  - name: Role
    path: "roles/%{facts.role}.yaml"
  - name: A backend of the site's own
    path: backend.yaml
    lookup_key: site::backend
  - name: Common
    path: common.yaml
