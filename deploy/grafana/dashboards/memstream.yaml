apiVersion: 1
providers:
  - name: memstream
    folder: Memstream
    type: file
    options:
      path: /etc/memstream/dashboards
