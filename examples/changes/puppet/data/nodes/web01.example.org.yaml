profile::web::keepalive: 30
