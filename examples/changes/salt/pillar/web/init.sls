{% from 'web/map.jinja' import web %}
nginx:
  user: {{ web.user }}
  workers: {{ grains['num_cpus'] * 4 }}
  server_name: {{ grains['id'] }}
