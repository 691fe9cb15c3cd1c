# A chat server with the query service in its own pod, so that a search crosses no network. Add it to your other values.
sidecar:
  enabled: true
  replicas: 3
  settings: {cache_mb: 256}
  container:
    name: chat
    image: your-chat-server:1.0
    env:
      - {name: MEMSTREAM_URL, value: "http://localhost:8480"}
    ports:
      - {name: web, containerPort: 8000}
    securityContext:
      runAsNonRoot: true
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
