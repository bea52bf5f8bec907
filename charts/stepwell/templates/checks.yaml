{{- /* Renders nothing. It refuses what the schema cannot tell is impossible, and says what to do. */}}
{{- $values := .Values }}
{{- $services := include "stepwell.services" . | fromYaml }}
{{- $bundled := include "stepwell.bundled" . | fromYaml }}
{{- $faults := list }}

{{- if not (regexMatch "^[a-z]" (include "stepwell.fullname" .)) }}
{{- $faults = append $faults "The name of a Service must start with a letter. Rename the release, or set fullnameOverride." }}
{{- end }}
{{- range pick $values.podLabels "app.kubernetes.io/name" "app.kubernetes.io/instance" "app.kubernetes.io/component" | keys }}
{{- $faults = append $faults (printf "podLabels sets %s, by which the chart finds its pods. Remove it." .) }}
{{- end }}

{{- range $name, $value := $values.podLabels }}
{{- if not (regexMatch `^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$` $value) }}
{{- $faults = append $faults (printf "podLabels.%s cannot be a label. Write up to 63 letters, digits, dashes and dots, or use podAnnotations." $name) }}
{{- end }}
{{- end }}
{{- range regexFindAll `"existing(Secret|ConfigMap|Claim)":"(\\.|[^"\\])+"` (toJson (omit $values "platform" "global")) -1 }}
{{- if not (regexMatch `:"[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*"$` .) }}
{{- /* Not quoted, since it may be the secret itself. */}}
{{- $faults = append $faults (printf "An %s is no object's name. Create the object first, and give its name: lower-case letters, digits and dashes." (regexFind `\w+` .)) }}
{{- end }}
{{- end }}

{{- $parts := dict "" $values }}
{{- range $name, $own := $values.services }}{{ $_ := set $parts (printf "services.%s." $name) $own }}{{ end }}
{{- range $store, $_ := $bundled }}{{ $_ := set $parts (printf "%s.bundled." $store) (get $values $store).bundled }}{{ end }}
{{- range $place, $own := $parts }}
{{- if not (regexMatch `^(([^\s/]+/)*[^\s/:@]+)?$` $own.image.repository) }}
{{- $faults = append $faults (printf "%simage.repository must be a name alone, as in registry.example.com/stepwell. Put the tag in %simage.tag." $place $place) }}
{{- end }}
{{- if not (or (kindIs "string" $own.image.tag) (kindIs "int64" $own.image.tag)) }}
{{- $faults = append $faults (printf "%simage.tag reads as a number, which may have lost digits. Put it in quotes." $place) }}
{{- end }}
{{- $amounts := dict }}
{{- range $kind, $its := $own.resources }}
{{- range $name, $amount := $its }}{{ $_ := set $amounts (printf "resources.%s.%s" $kind $name) $amount }}{{ end }}
{{- end }}
{{- with $own.persistence }}{{ $_ := set $amounts "persistence.size" .size }}{{ end }}
{{- range $key, $amount := $amounts }}
{{- $units := hasSuffix ".cpu" $key | ternary "m" "[kMGT]|[KMGT]i" }}
{{- $tiny := and (regexMatch "memory|size|storage" $key) (regexMatch `^[0-9]{1,5}$` (toString $amount)) }}
{{- if or $tiny (and (kindIs "string" $amount) (not (regexMatch (printf `^[0-9]+(\.[0-9]+)?(%s)?$` $units) $amount))) }}
{{- $faults = append $faults (printf "%s%s cannot be %v. Write it as in %s." $place $key $amount (eq $units "m" | ternary "500m or 2" "512Mi or 2Gi")) }}
{{- end }}
{{- end }}
{{- with include "stepwell.overLimit" ($own.resources | default dict) }}
{{- $faults = append $faults (printf "%sresources requests more %s than its limit. Raise the limit too." $place .) }}
{{- end }}
{{- end }}

{{- $connections := 0 }}
{{- range $name, $wiring := $services }}
{{- $own := get $values.services $name }}
{{- $scale := $own.autoscaling }}
{{- $place := printf "services.%s" $name }}
{{- $resources := $own.resources | default dict }}
{{- if and $scale.enabled (gt (int $scale.minReplicas) (int $scale.maxReplicas)) }}
{{- $faults = append $faults (printf "%s.autoscaling.minReplicas is above maxReplicas. Lower the one, or raise the other." $place) }}
{{- end }}
{{- if and $scale.enabled (not (dig "requests" "cpu" (dig "limits" "cpu" "" $resources) $resources)) }}
{{- $faults = append $faults (printf "Autoscaling measures processor use against the request. Set %s.resources.requests.cpu." $place) }}
{{- end }}
{{- if and $own.terminationGracePeriodSeconds (lt (int $own.terminationGracePeriodSeconds) 30) }}
{{- $faults = append $faults (printf "%s.terminationGracePeriodSeconds would cut requests off. Set it to 30 or more, or to 0 for what the service needs." $place) }}
{{- end }}

{{- $taken := list "STEPWELL_HOME" "STEPWELL_REDIS_URL" }}
{{- range include "stepwell.env" (list $ $wiring) | fromYamlArray }}{{ $taken = append $taken .name }}{{ end }}
{{- range $wiring.settings }}{{ $taken = append $taken (printf "STEPWELL_%s" (snakecase . | upper)) }}{{ end }}
{{- range $own.extraEnv }}
{{- if or (has .name $taken) (has (trimSuffix "_FILE" .name) $taken) }}
{{- $faults = append $faults (printf "%s.extraEnv sets %s, which is set already. Remove it, and use the chart's value for that." $place .name) }}
{{- end }}
{{- $taken = append $taken .name }}
{{- end }}
{{- $volumes := list }}
{{- range include "stepwell.volumes" (list $ $wiring) | fromYamlArray }}{{ $volumes = append $volumes .name }}{{ end }}
{{- range $own.extraVolumes }}
{{- if has .name $volumes }}
{{- $faults = append $faults (printf "%s.extraVolumes has the name %s, which is taken. Choose another." $place .name) }}
{{- end }}
{{- if not (pick . "configMap" "csi" "downwardAPI" "emptyDir" "ephemeral" "image" "persistentVolumeClaim" "projected" "secret") }}
{{- $faults = append $faults (printf "%s.extraVolumes: the restricted Pod Security level allows no volume like %s. Use a persistentVolumeClaim." $place .name) }}
{{- end }}
{{- $volumes = append $volumes .name }}
{{- end }}
{{- $paths := list }}
{{- range include "stepwell.mounts" (list $ $wiring) | fromYamlArray }}{{ $paths = append $paths .mountPath }}{{ end }}
{{- range $own.extraVolumeMounts }}
{{- if has (clean .mountPath) $paths }}
{{- $faults = append $faults (printf "%s.extraVolumeMounts uses %s, where something is mounted already. Choose another path." $place .mountPath) }}
{{- end }}
{{- if not (has .name $volumes) }}
{{- $faults = append $faults (printf "%s.extraVolumeMounts names %s, which is no volume. Add it to extraVolumes." $place .name) }}
{{- end }}
{{- end }}
{{- if and $wiring.untrusted (regexMatch `"(secretKeyRef|secret|csi|serviceAccountToken)":\{` (toJson (list $own.extraEnv $own.extraVolumes))) }}
{{- $faults = append $faults (printf "The %s runs %s, and must hold no secret. Remove it from %s, and put tool credentials in tools.existingSecret." $name $wiring.untrusted $place) }}
{{- end }}

{{- /* A Secret that is older than the service would leave the new gateways and registries unable to start. */}}
{{- $token := list $ (printf "%sToken" $name) }}
{{- if and $own.enabled (include "stepwell.supplied" $token) }}
{{- $ref := include "stepwell.secretRef" $token | fromJson }}
{{- with lookup "v1" "Secret" $.Release.Namespace $ref.name }}
{{- if not (dig "data" $ref.key "" .) }}
{{- $faults = append $faults (printf "The %s needs a token, and the Secret %s has no key %s. Add it, with the output of `openssl rand -hex 32`." $name $ref.name $ref.key) }}
{{- end }}
{{- end }}
{{- end }}

{{- if has "database" $wiring.stores }}
{{- /* A pod opens 8, and one to watch them. A rollout adds a quarter as many pods. */}}
{{- $pods := $scale.enabled | ternary $scale.maxReplicas $own.replicas | int }}
{{- $connections = add $connections (mul 9 (add $pods (div (add $pods 3) 4))) }}
{{- end }}
{{- end }}
{{- $knowledge := $values.services.knowledge }}
{{- with dig "limits" "memory" "" ($knowledge.resources | default dict) }}
{{- /* Otherwise one greedy file would end the pod, and not only its own parser. */}}
{{- $needed := add 1024 (mul $knowledge.ingestions $knowledge.parseMegabytes) }}
{{- if lt (include "stepwell.amount" . | float64) (mulf $needed 1048576) }}
{{- $faults = append $faults (printf "services.knowledge may need %dMi, which is over its memory limit. Raise that, or lower its ingestions or parseMegabytes." $needed) }}
{{- end }}
{{- end }}
{{- $browser := $values.services.browser }}
{{- if $browser.enabled }}
{{- if not (or $browser.image.repository $browser.image.tag) }}
{{- $faults = append $faults "The browser needs an image with Chromium. Build one with `make image TARGET=browser`, and set services.browser.image.tag." }}
{{- end }}
{{- with dig "limits" "memory" "" ($browser.resources | default dict) }}
{{- $needed := add 512 (mul $browser.pages 128) }}
{{- if lt (include "stepwell.amount" . | float64) (mulf $needed 1048576) }}
{{- $faults = append $faults (printf "services.browser needs %dMi for its pages, which is over its memory limit. Raise that, or lower its pages." $needed) }}
{{- end }}
{{- end }}
{{- if and $browser.chromiumSandbox (not (or $browser.seccompProfile $browser.runtimeClassName)) }}
{{- $faults = append $faults "Chromium's sandbox needs user namespaces, which the default seccomp profile refuses. Set services.browser.seccompProfile to one that allows them, or chromiumSandbox to false." }}
{{- end }}
{{- if regexMatch `^/|(^|/)\.\.(/|$)` $browser.seccompProfile }}
{{- $faults = append $faults "services.browser.seccompProfile must lie in the kubelet's folder of profiles. Write its path from there, as in profiles/chromium.json." }}
{{- end }}
{{- end }}
{{- $most := include "stepwell.postgresConnections" . | int }}
{{- if and $bundled.database (not $values.database.bundled.command) (gt $connections $most) }}
{{- $faults = append $faults (printf "That many replicas may open %d connections, and the bundled Postgres takes %d. Lower them, or set database.existingSecret to use an external one." $connections $most) }}
{{- end }}

{{- range $store, $is := $bundled }}
{{- $own := (get $values $store).bundled }}
{{- $volume := $own.persistence | default dict }}
{{- if and $volume.existingClaim (or $volume.storageClass (not $volume.enabled)) }}
{{- $faults = append $faults (printf "%s.bundled.persistence.existingClaim goes with enabled: true and no storageClass. Remove the one or the other." $store) }}
{{- end }}
{{- end }}
{{- range $store, $id := dict "database" "postgresPassword" "redis" "redisPassword" }}
{{- $own := get $values $store }}
{{- if and $own.existingSecret (get $values.secrets $id).existingSecret }}
{{- $faults = append $faults (printf "secrets.%s is for the bundled store, which %s.existingSecret replaces. Remove it, and put the password in the address." $id $store) }}
{{- end }}
{{- if and (not $own.existingSecret) (ne $own.key "url") }}
{{- $faults = append $faults (printf "%s.key is set, but names a key of no Secret. Set %s.existingSecret." $store $store) }}
{{- end }}
{{- end }}
{{- if not (regexMatch `^(https?://[^\s/@]+(/\S*)?)?$` $values.qdrant.url) }}
{{- $faults = append $faults "qdrant.url is not an address without a password. Write it as https://HOST:6333." }}
{{- end }}
{{- if and $values.qdrant.url (not $values.qdrant.enabled) }}
{{- $faults = append $faults "qdrant.url is set, but Qdrant is off. Set qdrant.enabled to true, or remove the address." }}
{{- end }}
{{- if and $values.qdrant.url (not (include "stepwell.supplied" (list . "qdrantKey"))) }}
{{- $faults = append $faults "An external Qdrant needs its API key. Set secrets.qdrantKey.existingSecret." }}
{{- end }}

{{- range $id, $own := omit $values.secrets "existingSecret" }}
{{- if and (ne $own.key (kebabcase $id)) (not (include "stepwell.supplied" (list $ $id))) }}
{{- $faults = append $faults (printf "secrets.%s.key is set, but names a key of no Secret. Set secrets.%s.existingSecret." $id $id) }}
{{- end }}
{{- $ref := include "stepwell.secretRef" (list $ $id) }}
{{- range $name, $wiring := $services }}
{{- $token := printf "%sToken" $name }}
{{- if and $wiring.untrusted (ne $id $token) (eq $ref (include "stepwell.secretRef" (list $ $token))) }}
{{- $faults = append $faults (printf "secrets.%s is the same as secrets.%s, which the %s must not hold. Give it a key of its own." $token $id $name) }}
{{- end }}
{{- end }}
{{- range $purpose := list "models" "tools" "webhooks" "documents" "tracing" }}
{{- if eq (get $values $purpose).existingSecret (fromJson $ref).name }}
{{- $faults = append $faults (printf "%s.existingSecret is handed over whole, and also holds one of Stepwell's own secrets. Give it a Secret of its own." $purpose) }}
{{- end }}
{{- end }}
{{- end }}
{{- $whole := list $values.database.existingSecret $values.redis.existingSecret }}
{{- range $purpose := list "models" "tools" "webhooks" "documents" "tracing" }}
{{- with (get $values $purpose).existingSecret }}
{{- if has . $whole }}
{{- $faults = append $faults (printf "%s.existingSecret is handed over whole, and also serves another purpose. Give it a Secret of its own." $purpose) }}
{{- end }}
{{- $whole = append $whole . }}
{{- end }}
{{- end }}
{{- if and $values.privateCA.existingSecret $values.privateCA.existingConfigMap }}
{{- $faults = append $faults "privateCA has both existingSecret and existingConfigMap. Put all the authorities in one of them." }}
{{- end }}
{{- $ports := list }}
{{- range $name, $value := $values.tracing.env }}
{{- if eq $name "OTEL_SERVICE_NAME" }}
{{- $faults = append $faults "tracing.env sets OTEL_SERVICE_NAME, which would give every service one name. Remove it." }}
{{- else if or (regexMatch "(API_KEY|SECRET_KEY|HEADERS)$" $name) (regexMatch "://[^/]*@" (toString $value)) }}
{{- $faults = append $faults (printf "tracing.env spells out %s, which holds a key. Move it to the Secret in tracing.existingSecret." $name) }}
{{- else if regexMatch "(ENDPOINT|HOST|BASE_URL)$" $name }}
{{- with regexFind `^https?://[^\s/]+` (toString $value) }}
{{- $ports = append $ports (regexFind ":[0-9]+$" . | trimPrefix ":" | default (hasPrefix "https" . | ternary "443" "80")) }}
{{- else }}
{{- $faults = append $faults (printf "tracing.env.%s is not an address. Write it as http://HOST:PORT or https://HOST." $name) }}
{{- end }}
{{- end }}
{{- end }}

{{- if $values.networkPolicy.enabled }}
{{- $egress := $values.networkPolicy.egress }}
{{- /* Keys with no address go to the vendor's own. */}}
{{- range $ports | default (empty $values.tracing.existingSecret | ternary list (list "443")) }}
{{- if not (include "stepwell.opens" (list $egress.tracing .)) }}
{{- $faults = append $faults (printf "Traces would go to port %s, which the policies close. Name their address in tracing.env, and allow it in networkPolicy.egress.tracing." .) }}
{{- end }}
{{- end }}
{{- with regexFind `^https?://[^\s/]+` $values.qdrant.url }}
{{- $port := regexFind ":[0-9]+$" . | trimPrefix ":" | default (hasPrefix "https" . | ternary "443" "80") }}
{{- if not (include "stepwell.opens" (list (concat ($egress.qdrant | default list) ($egress.documents | default list)) $port)) }}
{{- $faults = append $faults (printf "qdrant.url has the port %s, which the policies close. Correct it, or allow it in networkPolicy.egress.qdrant." $port) }}
{{- end }}
{{- end }}
{{- range $name, $needed := dict "dns" true "database" $values.database.existingSecret "redis" $values.redis.existingSecret }}
{{- if and $needed (not (get $egress $name)) }}
{{- $faults = append $faults (printf "networkPolicy.egress.%s is empty, and the services need it. Give it a rule." $name) }}
{{- end }}
{{- end }}
{{- end }}

{{- if and $values.ingress.enabled (not (regexMatch `^([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)*[a-z]([a-z0-9-]*[a-z0-9])?$` $values.ingress.host)) }}
{{- $faults = append $faults "The Ingress needs a DNS name, with no scheme, port or path. Set ingress.host, as in stepwell.example.com." }}
{{- end }}
{{- if and $values.ingress.tls.existingSecret (not $values.ingress.tls.enabled) }}
{{- $faults = append $faults "ingress.tls.existingSecret is set, but TLS is off. Set ingress.tls.enabled to true, or remove it." }}
{{- end }}

{{- /* Kinds are known only from a real cluster, so a plain `helm template` is not refused. */}}
{{- $lacksOperator := and (.Capabilities.APIVersions.Has "apps/v1/Deployment") (not (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1")) }}
{{- range list "serviceMonitor" "prometheusRule" }}
{{- if and (get $values.monitoring .).enabled $lacksOperator }}
{{- $faults = append $faults (printf "monitoring.%s needs the Prometheus Operator, which this cluster lacks. Install it first, or switch that off." .) }}
{{- end }}
{{- end }}
{{- if and $values.monitoring.serviceMonitor.enabled $values.networkPolicy.enabled (not $values.networkPolicy.metricsFrom) }}
{{- $faults = append $faults "No scraper may reach the services. Name your Prometheus in networkPolicy.metricsFrom." }}
{{- end }}

{{- $tenants := $values.platform.tenants | default dict }}
{{- range $tenant, $switch := dict "demo" "demo" "helm-test" "tests" }}
{{- if and (hasKey $tenants $tenant) (get $values $switch).enabled }}
{{- $faults = append $faults (printf "platform.tenants has %s, which is the chart's own. Rename it, or set %s.enabled to false." $tenant $switch) }}
{{- end }}
{{- end }}
{{- /* The likely slips in platform.yaml. vetting.yaml finds the rest. */}}
{{- range $tenant, $its := $tenants }}
{{- $hosts := concat ($its.hosts | default list) ($its.caller_hosts | default list) }}
{{- range $name, $hook := $its.webhooks }}
{{- if not (or $hook.secret (eq (toString $hook.format) "slack")) }}
{{- $faults = append $faults (printf "platform.tenants.%s.webhooks.%s needs a secret to sign with, or else format: slack." $tenant $name) }}
{{- else if not (regexMatch "^(env|file)://.+" ($hook.secret | default $hook.url)) }}
{{- $faults = append $faults (printf "platform.tenants.%s.webhooks.%s spells out its secret. Put it in webhooks.existingSecret, and write file:///run/secrets/webhooks/KEY." $tenant $name) }}
{{- end }}
{{- end }}
{{- range $name, $secret := $its.secrets }}
{{- $hosts = concat $hosts ($secret.hosts | default list) }}
{{- if not (regexMatch `^(env://\w+|file:///.+)$` $secret.value) }}
{{- $faults = append $faults (printf "platform.tenants.%s.secrets.%s must be a reference. Put the secret in tools.existingSecret, and write file:///run/secrets/tools/KEY." $tenant $name) }}
{{- end }}
{{- if not (or $secret.hosts $secret.commands) }}
{{- $faults = append $faults (printf "platform.tenants.%s.secrets.%s may go nowhere. Give it hosts or commands." $tenant $name) }}
{{- end }}
{{- end }}
{{- range $its.networks }}
{{- if not (include "stepwell.isNetwork" .) }}
{{- $faults = append $faults (printf "platform.tenants.%s has the network %s. Write one address, or the first of a range, as in 10.20.0.0/16." $tenant .) }}
{{- end }}
{{- end }}
{{- range $name, $choice := $its.models }}
{{- range kindIs "slice" $choice | ternary $choice (list $choice) }}
{{- range $header, $value := kindIs "map" . | ternary . dict | dig "headers" dict }}
{{- if and (regexMatch "(?i)key|token|secret|auth|cookie" $header) (not (regexMatch "^(env|file)://" (toString $value))) }}
{{- $faults = append $faults (printf "platform.tenants.%s.models spells out the header %s. Put it in models.existingSecret, and write env://KEY." $tenant $header) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- range $hosts }}
{{- if not (include "stepwell.isHost" .) }}
{{- $faults = append $faults (printf "platform.tenants.%s has the host %s. Write it with no scheme or path, as in crm.example.com, crm.internal:8443 or *.example.com." $tenant .) }}
{{- end }}
{{- end }}
{{- end }}
{{- $issuers := list }}
{{- range $values.platform.oidc }}
{{- if has .issuer $issuers }}
{{- $faults = append $faults (printf "platform.oidc lists %s twice. Make the two entries one." .issuer) }}
{{- end }}
{{- $issuers = append $issuers .issuer }}
{{- end }}

{{- with uniq $faults }}
{{- fail (printf "These values cannot work:\n- %s" (join "\n- " .)) }}
{{- end }}

{{- /* The name of a resource whose request is above its limit. */}}
{{- define "stepwell.overLimit" -}}
{{- $limits := .limits | default dict -}}
{{- $over := list -}}
{{- range $name, $request := .requests -}}
{{- with get $limits $name -}}
{{- if gt (include "stepwell.amount" $request | float64) (include "stepwell.amount" . | float64) -}}
{{- $over = append $over $name -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- join " and " $over -}}
{{- end -}}

{{- define "stepwell.amount" -}}
{{- $units := dict "m" 0.001 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- $unit := regexFind "[A-Za-z]*$" (toString .) -}}
{{- mulf (trimSuffix $unit (toString .) | float64) (get $units $unit | default 1) -}}
{{- end -}}
