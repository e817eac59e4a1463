include:
  - .credentials

postgres:
  max_connections: {{ limits.connections }}
