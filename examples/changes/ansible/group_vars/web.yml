nginx_workers: 8
