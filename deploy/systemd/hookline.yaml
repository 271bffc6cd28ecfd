# Keys are the flags of `hookline serve --help`. Everyone can read this file, so
# put secrets in /etc/hookline/hookline.env, such as HOOKLINE_SMTP_URL=smtps://...
listen: 127.0.0.1:8080
nats-listen: 127.0.0.1:4222
default-policy: loyale
webhook-log-retention: 30d
