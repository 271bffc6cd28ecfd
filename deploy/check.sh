#!/usr/bin/env bash
# Checks deploy/ with each format's own tool. It starts no container and no service.
set -euo pipefail
cd "$(dirname "$0")"
for tool in docker-compose helm systemd-analyze promtool; do
	command -v $tool >/dev/null || { echo "$tool is not on PATH" >&2 && exit 1; }
done
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

echo "== Compose"
docker-compose -f compose/single.yaml config --quiet
printf '%s=x\n' {ROUTE,NATS,PUBLISHER,AUDITOR,DATABASE}_PASSWORD ADMIN_TOKEN ENCRYPTION_KEY >"$scratch/env"
docker-compose -f compose/cluster.yaml --env-file "$scratch/env" config --quiet

echo "== Helm"
for values in external.enabled=false external.enabled=true,existingSecret=hookline,podMonitor=true,settings.mail-interval=0; do
	helm lint --strict --quiet helm/hookline --set $values
	helm template check helm/hookline --set $values >/dev/null # Lint passes a template that calls fail.
done

echo "== systemd"
# The unit's program must exist. A line that systemd ignores is only a warning, so any output fails.
sed "s|=/usr/bin/hookline|=$(type -P true)|" systemd/hookline.service >"$scratch/hookline.service"
complaints=$(systemd-analyze verify "$scratch/hookline.service" 2>&1) && [[ -z $complaints ]] || { echo "$complaints" >&2 && exit 1; }

echo "== Prometheus"
promtool check rules monitoring/alerts.yaml
promtool test rules monitoring/alerts_test.yaml
# The dashboard's queries, as rules, so that their syntax is checked too.
{
	echo 'groups: [{name: dashboard, rules: ['
	grep -n '"expr":' monitoring/dashboard.json | sed -E 's/^([0-9]+): *(.*)/  {record: line\1, \2},/; s/\$__rate_interval/5m/g'
	echo ']}]'
} >"$scratch/dashboard.yaml"
promtool check rules "$scratch/dashboard.yaml"
