app-name: Pantheon
auth: password
bind-addr: 0.0.0.0:8080
disable-getting-started-override: true
disable-telemetry: true
disable-update-check: true
disable-workspace-trust: true
i18n: /usr/share/pantheon/login-page.json
